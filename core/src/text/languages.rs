//! The languages besides English whose words are stemmed, and how a text is recognised as one.

use std::collections::HashMap;
use std::ops::BitOr;
use std::sync::LazyLock;

use rust_stemmers::Stemmer;

use super::analyzer::{MAX_WORD_LEN, fold, term_id};
use super::function_words;
use super::language_profiles::{LOANWORDS, PROFILES, Profile};

/// The points for a clue that English and code do not give, and for an English function word.
const STRONG: u32 = 3;
/// The points for a clue that could also be an English word, an abbreviation or a name.
const WEAK: u32 = 1;
/// A language needs a point for this many words, so that stray clues in a long log do not add up.
const MAX_WORDS_PER_POINT: u32 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    German,
    French,
    Spanish,
    Portuguese,
    Italian,
    Dutch,
    Swedish,
    Danish,
    Norwegian,
    Finnish,
    Hungarian,
    Romanian,
    Turkish,
    Greek,
    Russian,
    Arabic,
}

impl Language {
    pub const ALL: [Self; 16] = [
        Self::German,
        Self::French,
        Self::Spanish,
        Self::Portuguese,
        Self::Italian,
        Self::Dutch,
        Self::Swedish,
        Self::Danish,
        Self::Norwegian,
        Self::Finnish,
        Self::Hungarian,
        Self::Romanian,
        Self::Turkish,
        Self::Greek,
        Self::Russian,
        Self::Arabic,
    ];

    /// The id of the term that every text with stems in this language has.
    pub fn marker_id(self) -> u64 {
        self.tagged("")
    }

    /// The id of the stem of a lower-case word, unless it is a function word or in another script.
    pub(super) fn stem_id(self, word: &str) -> Option<u64> {
        let applies = word.len() <= MAX_WORD_LEN
            && Languages::writing(word).contains(self)
            && !Languages::with_function_word(word).contains(self);
        if !applies {
            return None;
        }
        let word = match self {
            Self::Arabic => with_arabic_article(word),
            // The stemmer panics on some words that it treats as exceptions, such as αντίθετε. It
            // finds those by their start, so a prefix turns them off.
            Self::Greek => format!("_{word}"),
            // These stemmers know only one of two spellings.
            Self::Russian => word.replace('ё', "е"),
            Self::Romanian => word.replace('ș', "ş").replace('ț', "ţ"),
            _ => word.to_owned(),
        };
        let stem = Stemmer::create(self.profile().algorithm).stem(&word);
        let stem = fold(if stem.is_empty() { &word } else { &stem });
        let stem = match self {
            // A capital I lower-cases to the wrong letter, so the two count as one.
            Self::Turkish => stem.replace('ı', "i"),
            // The stemmer takes the ι from -ία, but not from its plural -ίες.
            Self::Greek => stem.trim_end_matches('ι').to_owned(),
            _ => stem.into_owned(),
        };
        Some(self.tagged(&stem))
    }

    /// No other term holds a space, so none can be mistaken for a tagged one.
    fn tagged(self, stem: &str) -> u64 {
        term_id(&[self.profile().code, " ", stem].concat())
    }

    fn profile(self) -> &'static Profile {
        &PROFILES[self as usize]
    }
}

/// The stemmer reduces a plural only after the article, and without one takes some first letters
/// for prefixes, so every word is given the plain article.
fn with_arabic_article(word: &str) -> String {
    const ARTICLES: [&str; 8] = ["ال", "وال", "فال", "بال", "كال", "لل", "وبال", "ولل"];
    let mut rests = ARTICLES.iter().filter_map(|one| word.strip_prefix(one));
    let bare = rests.find(|rest| rest.chars().count() >= 2);
    [ARTICLES[0], bare.unwrap_or(word)].concat()
}

/// A set of languages.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Languages(u32);

impl BitOr for Languages {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Languages {
    const NONE: Self = Self(0);
    /// The languages before Greek.
    const LATIN: Self = Self((1 << Language::Greek as u32) - 1);

    const fn only(language: Language) -> Self {
        Self(1 << language as u32)
    }

    fn matching(is_member: impl Fn(Language) -> bool) -> Self {
        let members = Language::ALL.into_iter().filter(|one| is_member(*one));
        members.map(Self::only).fold(Self::NONE, BitOr::bitor)
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn contains(self, language: Language) -> bool {
        self.intersects(Self::only(language))
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Language> {
        let all = Language::ALL.into_iter();
        all.filter(move |language| self.contains(*language))
    }

    /// The languages whose script has every character of the word.
    pub fn writing(word: &str) -> Self {
        let of_letter = |letter| match letter {
            'a'..='z' | 'A'..='Z' | 'À'..='ɏ' => Self::LATIN,
            'Ά'..='ώ' => Self::only(Language::Greek),
            'Ѐ'..='ӿ' => Self::only(Language::Russian),
            '\u{621}'..='\u{65f}' | '\u{66e}'..='\u{6d3}' => Self::only(Language::Arabic),
            _ => Self::NONE,
        };
        let sets = word.chars().map(of_letter);
        sets.reduce(|a, b| Self(a.0 & b.0)).unwrap_or_default()
    }

    /// The language that the word's script alone names. A single letter is more often a symbol.
    pub fn by_script(word: &str) -> Self {
        match word.chars().nth(1) {
            Some(second) if !second.is_ascii() => Self::writing(word).without_latin(),
            _ => Self::NONE,
        }
    }

    pub fn without_latin(self) -> Self {
        Self(self.0 & !Self::LATIN.0)
    }

    pub fn with_function_word(word: &str) -> Self {
        let clue = TABLES.function_words.get(word);
        clue.map_or(Self::NONE, |clue| clue.strong | clue.weak | clue.silent)
    }

    /// The Latin-script languages that a text seems to be in. A wrong guess only adds terms.
    pub fn of_text(text: &str) -> Self {
        Evidence::of(text).leaders(2 * WEAK)
    }

    /// The Latin-script languages that a query is evidently in. A wrong guess drops its words.
    pub fn of_query(query: &str) -> Self {
        Evidence::of(query).leaders(STRONG)
    }
}

/// Lower-cases a word and keeps its accents.
pub(super) fn lower_case(word: &str) -> String {
    let mut lower = word.to_lowercase();
    // A Turkish İ leaves its dot behind.
    lower.retain(|c| c != '\u{307}');
    lower
}

/// The languages that a word points to.
#[derive(Clone, Copy, Default)]
struct Clue {
    strong: Languages,
    weak: Languages,
    /// It is a function word of these, but too common elsewhere to be evidence.
    silent: Languages,
}

#[derive(Default)]
struct Tables {
    function_words: HashMap<&'static str, Clue>,
    endings: HashMap<&'static str, Clue>,
    elisions: HashMap<&'static str, Clue>,
    letters: HashMap<char, Languages>,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let mut tables = Tables::default();
    for language in Language::ALL {
        let (profile, own) = (language.profile(), Languages::only(language));
        for (table, lists) in [
            (&mut tables.function_words, profile.function_words),
            (&mut tables.endings, profile.endings),
            (&mut tables.elisions, profile.elisions),
        ] {
            for (tier, list) in lists.split('|').enumerate() {
                for entry in list.split_ascii_whitespace() {
                    let clue = table.entry(entry).or_default();
                    [&mut clue.strong, &mut clue.weak, &mut clue.silent][tier].0 |= own.0;
                }
            }
        }
        for letter in profile.letters.chars() {
            tables.letters.entry(letter).or_default().0 |= own.0;
        }
    }
    tables
});

impl Clue {
    /// The longest known ending of a lower-case word, after a stem of at least three letters.
    fn of_ending(word: &str) -> Option<Self> {
        let mut starts = word.char_indices().skip(3).map(|(at, _)| at);
        starts.find_map(|at| {
            let ending = Some(&word[at..]).filter(|ending| (3..=7).contains(&ending.len()))?;
            TABLES.endings.get(ending).copied()
        })
    }

    /// The languages that have all the accented letters of a lower-case word.
    fn of_letters(word: &str) -> Self {
        let accented = word.chars().filter(|letter| !letter.is_ascii());
        let sets = accented.map(|letter| TABLES.letters.get(&letter).map_or(0, |set| set.0));
        let shared = sets.reduce(|a, b| a & b);
        let shared = shared.filter(|_| !LOANWORDS.contains(&word.trim_end_matches('s')));
        Self {
            strong: Languages(shared.unwrap_or(0)),
            ..Self::default()
        }
    }

    fn weakened(self) -> Self {
        Self {
            strong: Languages::NONE,
            weak: self.strong | self.weak,
            ..self
        }
    }

    fn most_points(self) -> u32 {
        if self.strong.is_empty() {
            WEAK * u32::from(!self.weak.is_empty())
        } else {
            STRONG
        }
    }
}

/// The most points that a lower-case ASCII word can give a language.
pub(super) fn most_points(word: &str) -> u32 {
    let known = [&TABLES.function_words, &TABLES.elisions].map(|table| table.get(word).copied());
    let clues = known.into_iter().chain([Clue::of_ending(word)]).flatten();
    clues.map(Clue::most_points).max().unwrap_or(0)
}

/// Whether ASCII words with this sum of [`most_points`] are worth a look by [`Languages::of_text`].
pub(super) fn may_be_foreign(points: u32, words: u32) -> bool {
    // Identifiers count as several words here, and not at all there.
    points >= 2 * WEAK && points.saturating_mul(2 * MAX_WORDS_PER_POINT) >= words
}

#[derive(Default)]
struct Evidence {
    points: [u32; Language::ALL.len()],
    /// The points of English against each language, which leave out the words that both have.
    english: [u32; Language::ALL.len()],
    words: u32,
    /// A weak word counts once, because code repeats a variable such as `el`.
    weak_words: Vec<&'static str>,
}

impl Evidence {
    fn of(text: &str) -> Self {
        let mut evidence = Self::default();
        let mut words = text.split_whitespace().map(bare_word).peekable();
        while let Some(word) = words.next() {
            let precedes_capital = words.peek().is_some_and(|next| is_capitalised(next));
            evidence.add_word(word, precedes_capital);
        }
        evidence
    }

    fn add_word(&mut self, typed: &str, precedes_capital: bool) {
        let (elided, typed) = typed.split_once(['\'', '’']).unwrap_or(("", typed));
        if Languages::writing(typed) != Languages::LATIN {
            return;
        }
        self.words += 1;
        // An acronym such as MIT, or an identifier.
        if typed.is_ascii() && typed.bytes().skip(1).any(|byte| byte.is_ascii_uppercase()) {
            return;
        }
        let word = lower_case(typed);
        if !elided.is_empty() {
            let elision = TABLES.elisions.get(lower_case(elided).as_str());
            match elision {
                _ if ["s", "t", "d", "m", "re", "ve", "ll"].contains(&word.as_str()) => {
                    return self.add_english(Languages::NONE);
                }
                Some(clue) if word.starts_with(|c| "aeiouhyàâéèêîô".contains(c)) => {
                    self.add(*clue)
                }
                _ => {}
            }
        }
        let is_capitalised = is_capitalised(typed);
        if let Some((&known, &clue)) = TABLES.function_words.get_key_value(word.as_str()) {
            if function_words::is_english(known) {
                self.add_english(clue.strong | clue.weak | clue.silent);
            }
            // As in Los Angeles.
            let may_be_name = is_capitalised && precedes_capital;
            let clue = if may_be_name { clue.weakened() } else { clue };
            if clue.strong.is_empty() {
                if self.weak_words.contains(&known) {
                    return;
                }
                self.weak_words.push(known);
            }
            self.add(clue);
        } else if function_words::is_english(&word) {
            self.add_english(Languages::NONE);
        } else {
            self.add(Clue::of_ending(&word).unwrap_or_default());
            if !word.is_ascii() {
                // As in José, but the first word has a capital anyway.
                let may_be_name = is_capitalised && (self.words > 1 || precedes_capital);
                let clue = Clue::of_letters(&word);
                self.add(if may_be_name { clue.weakened() } else { clue });
            }
        }
    }

    fn add_english(&mut self, shared_with: Languages) {
        for (language, points) in Language::ALL.into_iter().zip(&mut self.english) {
            *points += STRONG * u32::from(!shared_with.contains(language));
        }
    }

    fn add(&mut self, clue: Clue) {
        for language in (clue.strong | clue.weak).iter() {
            let is_strong = clue.strong.contains(language);
            self.points[language as usize] += if is_strong { STRONG } else { WEAK };
        }
    }

    /// The languages at or near the top, since related ones share most of their clues.
    fn leaders(&self, min_points: u32) -> Languages {
        let best = self.points.into_iter().max().unwrap_or(0);
        if best < min_points || best < self.words / MAX_WORDS_PER_POINT {
            return Languages::NONE;
        }
        Languages::matching(|language| {
            let (points, english) = (
                self.points[language as usize],
                self.english[language as usize],
            );
            // With several clues, a text may quote an English message that is longer than itself.
            let beats_english = points > english || (points > 2 * STRONG && points > english / 2);
            beats_english && points >= best - best / 4
        })
    }
}

/// Strips the punctuation of prose. That of code stays, so that `-la` and `des()` are not words.
fn bare_word(token: &str) -> &str {
    token
        .trim_start_matches(['(', '"', '\'', '“', '„', '«', '¿', '¡', '*'])
        .trim_end_matches([
            ')', '"', '\'', '”', '“', '»', '.', ',', ';', ':', '?', '!', '*', '…',
        ])
}

fn is_capitalised(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
}

#[cfg(test)]
mod tests {
    use super::Language::*;
    use super::*;
    use crate::text::analyzer::Terms;
    use crate::text::query::query_terms;

    fn has(terms: &Terms, id: u64) -> bool {
        terms.counts.iter().any(|(known, _)| *known == id)
    }

    fn marked(text: &str) -> Vec<Language> {
        let terms = Terms::of(text);
        let languages = Languages::matching(|language| has(&terms, language.marker_id()));
        languages.iter().collect()
    }

    #[test]
    fn profiles_are_in_the_order_of_the_languages() {
        for (index, language) in Language::ALL.into_iter().enumerate() {
            assert_eq!(language as usize, index);
            let algorithm = language.profile().algorithm;
            assert_eq!(format!("{algorithm:?}"), format!("{language:?}"));
        }
    }

    #[test]
    fn a_text_is_found_by_another_form_of_its_word() {
        for (language, text, query) in [
            (Russian, "Мы храним заказы в базе", "заказ"),
            (Russian, "Отчёты лежат в S3", "отчет"),
            (Russian, "The table is called заказы", "заказов"),
            (Arabic, "نحفظ الطلبات في القاعدة", "طلبات"),
            (Arabic, "نحفظ الطلبات والبيانات", "بيانات"),
            (Greek, "Οι παραγγελίες είναι στη βάση", "παραγγελία"),
            (
                German,
                "Die Bestellungen werden nachts exportiert",
                "Bestellung",
            ),
            (German, "Bestellungen nachts exportieren", "Bestellung"),
            (German, "Größe prüfen", "Größen"),
            (Spanish, "Guardamos los pedidos en Postgres", "guardar"),
            (Spanish, "Guardamos pedidos", "guardar"),
            (French, "Les services sont déployés le vendredi", "déployer"),
            (French, "Services déployés vendredi", "deployer"),
            (French, "L’export plante", "planter"),
            (French, "L'export plante", "planter"),
            (Italian, "Gli ordini sono salvati in Postgres", "ordine"),
            (
                Portuguese,
                "Os pedidos são guardados no Postgres",
                "guardar",
            ),
            (Dutch, "De bestellingen worden niet bewaard", "bestelling"),
            (Swedish, "Beställningarna sparas i databasen", "beställning"),
            (Danish, "Ordrerne bliver gemt i databasen", "database"),
            (Norwegian, "Bestillingene blir ikke lagret", "bestilling"),
            (Finnish, "Tilaukset ovat tietokannassa", "tietokannasta"),
            (
                Hungarian,
                "A rendelések az adatbázisban vannak",
                "adatbázis",
            ),
            (Romanian, "Fișierele sunt salvate în Postgres", "fişier"),
            (Turkish, "Siparişler bu tabloda saklanır", "sipariş"),
        ] {
            let terms = Terms::of(text);
            assert!(has(&terms, language.marker_id()), "{text}");
            let stem = query_terms(query)[0].stem_id(language).unwrap();
            assert!(has(&terms, stem), "{text}");
        }
    }

    #[test]
    fn a_sentence_has_its_own_language_only() {
        for (text, languages) in [
            ("Die Bestellungen werden nachts exportiert", &[German][..]),
            ("Les services sont déployés le vendredi", &[French]),
            ("Gli ordini sono salvati in Postgres", &[Italian]),
            ("Мы храним заказы в Postgres", &[Russian]),
            ("Det er ikke gemt", &[Danish, Norwegian]),
            (
                "Der Export ist nicht gelaufen: the file could not be opened",
                &[German],
            ),
        ] {
            assert_eq!(marked(text), languages, "{text}");
        }
    }

    #[test]
    fn english_and_code_have_no_language() {
        for text in [
            "Workers die when the pool is full",
            "One retry per request, as in Smith et al.",
            "MIT license, DES cipher, OS update",
            "Los Angeles office",
            "Ask José",
            "Müller said that the cache is stale",
            "naïve café search",
            "ls -la && du -sh /var/log",
            "for el in els: el = el.parent",
            "import com.example.der.und_ist",
            "α = 0.5, Δ = 3",
            "缓存 cache 캐시",
        ] {
            assert_eq!(marked(text), [], "{text}");
            assert_eq!(Terms::of(text), Terms::as_written(text), "{text}");
        }
    }

    #[test]
    fn greek_exceptions_do_not_panic() {
        assert_eq!(marked("ισαισα ίσαισανε αγαμεισα αντίθετε"), [Greek]);
    }

    #[test]
    fn stems_apply_to_content_words_in_their_script() {
        assert_eq!(German.stem_id("bestellungen"), Some(term_id("de bestell")));
        for (language, word) in [
            (German, "заказ"),
            (Russian, "order"),
            (German, "werden"),
            (German, "utf8"),
            (German, ""),
        ] {
            assert_eq!(language.stem_id(word), None, "{word}");
        }
    }
}
