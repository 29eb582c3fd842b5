//! The envelope around every request, reply and event.
