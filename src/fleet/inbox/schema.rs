//! An input checkpoint's response schema as a form.

use serde_json::Value;

use super::form::{Choice, Shape, Typed};
use super::{Entry, Field, Form};
use crate::lobster::{Input, plain};

/// A field for each property of an object, or else one for the whole response.
pub fn form(Input { schema, defaults }: &Input) -> Form {
    let properties = schema["properties"].as_object().filter(|properties| !properties.is_empty());
    let required: Vec<&str> = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    match properties.filter(|properties| required.iter().all(|name| properties.contains_key(*name))) {
        Some(properties) => Form {
            fields: (properties.iter())
                .map(|(name, property)| field(name, property, &defaults[name], required.contains(&name.as_str())))
                .collect(),
            shape: Shape::Object(schema.clone()),
        },
        None => Form { fields: vec![field("response", schema, defaults, true)], shape: Shape::Whole(schema.clone()) },
    }
}

fn field(name: &str, schema: &Value, default: &Value, required: bool) -> Field {
    let many = schema["type"] == "array" && !options(&schema["items"]).is_empty();
    let options = options(if many { &schema["items"] } else { schema });
    let typed = options.is_empty().then(|| match schema["type"].as_str() {
        Some("string") => Typed::Text,
        Some("number" | "integer") => Typed::Number,
        Some(_) => Typed::Json,
        None => Typed::Anything,
    });
    let default = if default.is_null() { &schema["default"] } else { default };
    let is_default = |value| value == default || default.as_array().is_some_and(|values| values.contains(value));
    let default = Entry {
        picked: (0..options.len()).filter(|&index| !default.is_null() && is_default(&options[index].value)).collect(),
        text: if typed.is_some() && !default.is_null() { plain(default) } else { String::new() },
    };
    Field {
        name: name.into(),
        label: schema["title"].as_str().unwrap_or(name).into(),
        help: schema["description"].as_str().map(str::to_owned),
        secret: schema["writeOnly"] == true || schema["format"] == "password",
        required,
        options,
        many,
        typed,
        default,
    }
}

/// Every value that a schema allows, if it lists them.
fn options(schema: &Value) -> Vec<Choice> {
    let choice = |value: &Value| Choice { value: value.clone(), note: None };
    let constant = |schema: &Value| {
        Some(Choice { note: schema["title"].as_str().map(str::to_owned), ..choice(schema.get("const")?) })
    };
    if let Some(values) = schema["enum"].as_array() {
        values.iter().map(choice).collect()
    } else if let Some(branches) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        branches.iter().map(constant).collect::<Option<_>>().unwrap_or_default()
    } else if schema["type"] == "boolean" {
        vec![choice(&true.into()), choice(&false.into())]
    } else {
        constant(schema).into_iter().collect()
    }
}

/// The gateway hides why Lobster refused a response, so it is checked here first, by the same draft.
/// Fails with the JSON pointer of the offending value and the cause.
pub fn check(schema: &Value, response: &Value) -> Result<(), (String, String)> {
    const NAME: &str = "creel:response";
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.set_default_draft(boon::Draft::V7);
    // The schema is an agent's, and its references must open no file.
    compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
    let compiled =
        compiler.add_resource(NAME, schema.clone()).ok().and_then(|()| compiler.compile(NAME, &mut schemas).ok());
    // What cannot be compiled here is left to Lobster, which checks before it uses the checkpoint up.
    let Some(index) = compiled else { return Ok(()) };
    schemas.validate(response, index).map_err(|error| {
        let cause = std::iter::successors(Some(&error), |error| error.causes.first()).last().unwrap_or(&error);
        (cause.instance_location.to_string(), cause.kind.to_string())
    })
}
