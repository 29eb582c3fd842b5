//! The progress card and its plan.

use super::{Sheet, section};
use crate::look::{Role, markdown};
use crate::protocol::card::StepStatus;
use crate::tui::widget::{self, Section};
use crate::{lobster, text};

impl Sheet<'_> {
    pub(super) fn card(&self) -> Option<Section> {
        let (card, theme) = (&self.it.session.card.as_ref()?.card, self.theme);
        let mut lines = markdown::render(&lobster::mask_tokens(&card.markdown), self.width, theme);
        for step in &card.steps {
            let (glyph, role, words) = match step.status {
                StepStatus::Completed => ("✓ ", Role::Success, Role::Muted),
                StepStatus::InProgress => ("● ", Role::Running, Role::Text),
                StepStatus::Pending => ("○ ", Role::Queued, Role::Muted),
            };
            lines.extend(widget::hanging(
                theme.span(role, glyph),
                theme.span(words, lobster::mask_tokens(&step.step)),
                self.width,
            ));
        }
        section(format!("Progress · {}", text::ago(self.it.now - card.updated_at)), lines)
    }
}
