//! The entry point for the fuzzer.

use super::{Redactor, dotenv};
use crate::text::is_hidden;

/// The text is both an `.env` file and what surrounds two secrets.
pub fn secrets(bytes: &[u8]) {
    let (text, token) = (String::from_utf8_lossy(bytes), format!("gh{}_{}", 'p', "Zq7".repeat(12)));
    let variables = dotenv::parse(&format!("FIRST=Zq7Zq7-value\n{text}"));
    let cleaned = Redactor::knowing(&variables, &[]).unwrap().clean(&format!("{text} {token} Zq7Zq7-value{text}"));
    assert!(text.contains("Zq7") || !cleaned.contains("Zq7"), "{cleaned}");
    assert!(!cleaned.contains(is_hidden));
}
