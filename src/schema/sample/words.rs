//! Samples plausible text and timestamps based on a field's name.

use jiff::{SignedDuration, Timestamp};
use rand::{RngExt, seq::IndexedRandom};

use super::context::{SampleContext, SampleRng, is_listed_word};

/// The keys sampled for map entries.
pub(super) const MAP_KEYS: [&str; 4] = ["primary", "secondary", "standard", "extra"];

const FIRST_NAMES: &str = "Amara|Ben|Chloe|Diego|Elena|Farid|Grace|Hiro|Ines|Jonas|Kavya|Liam|Mei";
const LAST_NAMES: &str = "Adeyemi|Berg|Costa|Dubois|Evans|Fischer|Garcia|Haddad|Ito|Khan|Novak";
const NOUNS: &str =
    "atlas|beacon|cedar|delta|ember|harbor|juniper|meadow|orbit|quartz|summit|willow";
const ADJECTIVES: &str = "Classic|Compact|Essential|Everyday|Premium|Standard|Urban|Nordic";
const PERSON_WORDS: &str = "user customer author owner contact assignee reviewer member person employee \
    passenger sender recipient creator full display holder guest patient";
const LOCATIONS: [[&str; 5]; 4] = [
    ["Denver", "CO", "80202", "America/Denver", "303"],
    ["Austin", "TX", "78701", "America/Chicago", "512"],
    ["Portland", "OR", "97205", "America/Los_Angeles", "503"],
    ["Boston", "MA", "02110", "America/New_York", "617"],
];
const SENTENCES: &str = "Checked and ready for the next step.|Updated after the weekly review.|\
    Details were confirmed with the team.|Follow up at the start of next week.|\
    Added from the spring planning notes.|No further changes are needed.";
/// `(last_words, values)`: the `|`-separated values sampled for field names with these last words.
const VALUES_BY_LAST_WORD: [(&str, &str); 16] = [
    ("status state", "active|completed|open"),
    ("currency", "USD"),
    ("country", "US"),
    ("language lang", "en"),
    ("locale", "en-US"),
    ("color colour", "blue|green|black|silver|red"),
    ("type kind category tier plan", "standard|basic|premium"),
    ("role", "member|admin|viewer"),
    ("priority severity level", "low|medium|high"),
    ("visibility", "public|private"),
    ("branch ref", "main|develop|release"),
    ("company organization organisation", "Cedar Labs|Harbor Supply|Summit Works"),
    ("title subject headline", "Quarterly plan|Update the welcome page|Review delivery times"),
    ("message result", "Done.|The request was completed."),
    ("description summary body text content note notes comment reason bio details", SENTENCES),
    ("symbol ticker", "ACME|ORBT|CEDR"),
];

pub(super) fn sample_text_for_name(context: &SampleContext) -> String {
    let mut random = context.create_rng();
    let listed = VALUES_BY_LAST_WORD.iter().find(|(words, _)| context.has_last_word(words));
    let text = (sample_person_field(context).or_else(|| sample_address_field(context)))
        .or_else(|| listed.map(|(_, values)| choose_value(values, &mut random).to_owned()))
        .unwrap_or_else(|| sample_generic_field(context, &mut random));
    // After repeated failures, use a random value: it may need to be unique or atypical.
    match context.failures {
        0..=2 => text,
        _ => format!("{}{}", sample_noun(context), random.random_range(1..1000)),
    }
}

pub(super) fn sample_noun(context: &SampleContext) -> &'static str {
    choose_value(NOUNS, &mut context.create_rng())
}

pub(super) fn sample_username(context: &SampleContext) -> String {
    let (first, last) = sample_person_names(context);
    format!("{first}.{last}").to_lowercase()
}

/// Samples a timestamp relative to `now`, so that creation < update < `now` < deadline.
pub(super) fn sample_timestamp(context: &SampleContext, now: Timestamp) -> Timestamp {
    let days = match () {
        () if context.has_word("birth birthday dob born") => -20_000..-8_000,
        () if context
            .has_word("end due expires expiry expiration deadline until next estimated") =>
        {
            2..30
        }
        () if context.has_word("created creation opened placed start started since") => -60..-10,
        () => -10..0,
    };
    let minutes = context.create_rng().random_range(days.start * 1440..days.end * 1440);
    now.checked_add(SignedDuration::from_mins(minutes)).unwrap_or(now)
}

/// Whether the example `text` is non-empty and contains no real URL or email address.
pub(super) fn is_safe_example(text: &str) -> bool {
    let is_address = text.contains("://") || text.contains('@');
    !text.is_empty() && (!is_address || text.contains("example."))
}

fn choose_value(values: &'static str, random: &mut SampleRng) -> &'static str {
    values.split('|').collect::<Vec<_>>().choose(random).copied().unwrap_or(values)
}

fn sample_person_names(context: &SampleContext) -> (&'static str, &'static str) {
    let mut random = context.create_parent_rng();
    (choose_value(FIRST_NAMES, &mut random), choose_value(LAST_NAMES, &mut random))
}

fn sample_person_field(context: &SampleContext) -> Option<String> {
    let (first, last) = sample_person_names(context);
    let is_personal = context.has_word(PERSON_WORDS)
        || context.parent_name.split('_').any(|word| is_listed_word(word, PERSON_WORDS));
    Some(match () {
        () if context.has_last_word("firstname")
            || context.has_last_word("name") && context.has_word("first given") =>
        {
            first.into()
        }
        () if context.has_last_word("lastname surname")
            || context.has_last_word("name") && context.has_word("last family") =>
        {
            last.into()
        }
        () if context.has_last_word("username login handle by user assignee reviewer") => {
            sample_username(context)
        }
        () if context.has_last_word(PERSON_WORDS)
            || context.has_last_word("name") && is_personal =>
        {
            format!("{first} {last}")
        }
        () => return None,
    })
}

fn sample_address_field(context: &SampleContext) -> Option<String> {
    let [city, state, zip, zone, area] = *LOCATIONS.choose(&mut context.create_parent_rng())?;
    let number = context.create_rng().random_range(10..100);
    Some(match () {
        () if context.has_last_word("city town location") => city.into(),
        () if context.has_last_word("province")
            || context.has_last_word("state") && context.parent_name.contains("address") =>
        {
            state.into()
        }
        () if context.has_word("zip zipcode postal postcode") => zip.into(),
        () if context.has_last_word("timezone zone tz") => zone.into(),
        () if context.has_last_word("code") && context.has_word("country") => "US".into(),
        () if context.has_last_word("code") && context.has_word("currency") => "USD".into(),
        // 555-0100 to 555-0199 are reserved for fictional use.
        () if context.has_word("phone mobile telephone fax") => format!("+1{area}55501{number}"),
        () if context.has_last_word("address street address1 line1") => {
            format!("{number} Maple Street")
        }
        () => return None,
    })
}

fn sample_generic_field(context: &SampleContext, random: &mut SampleRng) -> String {
    let (noun, number) = (sample_noun(context), random.random_range(10_000..100_000));
    match () {
        () if context.has_last_word("id sid reference number code sku") => {
            let subject =
                context.name.rsplit('_').nth(1).or(context.parent_name.rsplit('_').next());
            let prefix: String = subject.unwrap_or("").chars().take(3).collect();
            format!("{}-{number}", prefix.to_uppercase()).trim_start_matches('-').to_owned()
        }
        () if context.has_last_word("sha hash token checksum digest etag secret") => {
            hex::encode(random.random::<[u8; 20]>())
        }
        () if context.has_last_word("version") => format!("1.{}.{}", number % 10, number / 10 % 10),
        () if context.has_last_word("price amount total cost balance") => {
            format!("{}.{}0", number / 500, number % 10)
        }
        () if context.has_last_word("file filename") || context.name.ends_with("file_name") => {
            format!("{noun}.txt")
        }
        () if context.has_last_word("path directory folder") => format!("/data/{noun}"),
        () if context.has_last_word("name") => {
            format!("{} {}", choose_value(ADJECTIVES, random), heck::AsTitleCase(noun))
        }
        () => format!("{noun}-{}", number % 1000),
    }
}
