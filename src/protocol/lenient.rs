//! Reading that survives a gateway whose fields have changed shape.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A field that is null or of another shape reads as its default. Needs JSON text, not a `Value`.
pub fn field<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(source: D) -> Result<T, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(source)?.get()).unwrap_or_default())
}

/// An item that cannot be read is left out, and the rest of the list is kept.
pub fn items<'de, D: Deserializer<'de>, T: DeserializeOwned>(source: D) -> Result<Vec<T>, D::Error> {
    let items = Option::<Vec<&RawValue>>::deserialize(source)?.unwrap_or_default();
    Ok(items.into_iter().filter_map(|item| serde_json::from_str(item.get()).ok()).collect())
}
