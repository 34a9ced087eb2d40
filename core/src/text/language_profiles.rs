//! What marks each language: its function words, endings and letters.

use rust_stemmers::Algorithm;

/// A list has up to three parts, as `strong | weak | silent`. A weak entry is also an English word,
/// an abbreviation or part of a name, and a silent one is so common as such that it is no evidence.
pub struct Profile {
    pub code: &'static str,
    pub algorithm: Algorithm,
    pub function_words: &'static str,
    pub endings: &'static str,
    /// What stands before an apostrophe, as in "l'export".
    pub elisions: &'static str,
    /// Its letters outside ASCII.
    pub letters: &'static str,
}

/// English words that keep their accents.
pub const LOANWORDS: [&str; 12] = [
    "café",
    "cliché",
    "décor",
    "déjà",
    "façade",
    "fiancé",
    "fiancée",
    "jalapeño",
    "naïve",
    "naïvely",
    "résumé",
    "über",
];

/// In the order of `Language::ALL`.
pub const PROFILES: [Profile; 16] = [
    Profile {
        code: "de",
        algorithm: Algorithm::German,
        function_words: "aber auch auf aus bei beim dass diese diesem diesen dieser dieses durch \
            ein eine einem einen einer eines für gibt haben ich ihr ist kann kein keine keinen \
            konnte können muss müssen nach nicht noch nur oder ohne sein sich sie sind soll über \
            und uns unser unsere vom wann warum welche welcher welches wenn werden wie wir wird \
            wurde wurden zu zum zur | als das dem den der des die es hat im mit um von vor wer \
            wo | am an bis da er in so war was",
        endings: "ungen ierung ieren iert ierte keit keiten heit heiten lich liche lichen ische \
            ischen schaft tionen | ung isch",
        elisions: "",
        letters: "äöüß",
    },
    Profile {
        code: "fr",
        algorithm: Algorithm::French,
        function_words: "à avec cette ces dans elle elles être été était ils je leur mais ne nos \
            notre nous où peut pourquoi quand que quel quelle quelles quels qui quoi sont sur \
            une vous votre avons doit les pas | au aux ce de des du en est et il la le lors ont \
            ou par pour sa sans se ses un | a c comment d j l n on qu s son y",
        endings: "eaux euse aient | ique iques eur eurs aire aires oire",
        elisions: "c d j l n qu s jusqu lorsqu",
        letters: "àâçèéêëîïôùûœ",
    },
    Profile {
        code: "es",
        algorithm: Algorithm::Spanish,
        function_words: "cómo cuál cuáles cuando cuándo desde dónde donde está están esta estas \
            este esto estos fue hacer las los más muy nuestro nuestra pero porque puede que qué \
            quién según también tiene una unos hemos | al como con de debe del el en entre es ha \
            hay la lo nos para por se ser sin sobre su sus un y | a le no o si son",
        endings: "ción ciones sión amos emos imos miento mente idad idades iendo | ado ados ada \
            adas ido idos ida idas ando",
        elisions: "",
        letters: "áéíñóú",
    },
    Profile {
        code: "pt",
        algorithm: Algorithm::Portuguese,
        function_words: "à ao aos às é está estão esta este foi foram isso mais mas muito não \
            nós nosso nossa onde pela pelo pode porque qual quais quando que quem são também tem \
            uma | com como da das de deve dos em entre na nas nos ou para por se sem ser seu \
            sobre sua um | a as do e no o os",
        endings: "ção ções são amos emos imos mento mente idade idades | ado ados ada adas ido \
            idos ida idas ando agem",
        elisions: "",
        letters: "àáâãçéêíóôõú",
    },
    Profile {
        code: "it",
        algorithm: Algorithm::Italian,
        function_words: "abbiamo agli alla alle anche che degli dei della delle dello è essere \
            gli nei nel nella nelle perché più può quale quali quando questa questo sono sul \
            sulla una uno viene vengono | al con cosa da dal del deve di ha il la le lo ma non \
            per se si su tra un | a ai all come dall dell dove e i in l nell o sull",
        endings: "zione zioni iamo mento menti mente aggio ibile abile | ato ati ito ando",
        elisions: "l d c un all dall dell nell sull quest",
        letters: "àèéìòù",
    },
    Profile {
        code: "nl",
        algorithm: Algorithm::Dutch,
        function_words: "aan bij deze dit een geen hebben heeft het hoe kunnen maar moet naar \
            niet niets ons onze ook uit voor waar waarom wanneer welke werd wij worden wordt \
            zijn | als dat de die en kan met om te van wat wie ze | door er ik in is of op was \
            we",
        endings: "ingen lijk lijke heid heden eerd eren atie aties",
        elisions: "",
        letters: "ëï",
    },
    Profile {
        code: "sv",
        algorithm: Algorithm::Swedish,
        function_words: "är eller ett från för har hur inte jag kunde måste när och också på \
            ska som varför vilka vilken vår våra | att av de den det en kan med om till vad vi | i \
            var",
        endings: "ningen ningar arna erna orna | eras erar",
        elisions: "",
        letters: "åäö",
    },
    Profile {
        code: "da",
        algorithm: Algorithm::Danish,
        function_words: "blev bliver efter eller fra har hvad hvilke hvilken hvor hvordan \
            hvorfor hvis ikke jeg kunne når og også på skal som være vores | af de den der det \
            en er et kan med om til vi | at for i",
        endings: "erne ningen ninger eret | eres",
        elisions: "",
        letters: "åæø",
    },
    Profile {
        code: "no",
        algorithm: Algorithm::Norwegian,
        function_words: "å ble blir eller etter fra har hva hvilke hvilken hvor hvordan hvorfor \
            hvis ikke jeg kunne må når og også på skal som være vår våre | av de den det en er \
            et kan med om til vi | at for i",
        endings: "ingene ningen ninger sjon sjonen sjoner | eres",
        elisions: "",
        letters: "åæø",
    },
    Profile {
        code: "fi",
        algorithm: Algorithm::Finnish,
        function_words: "että eivät jälkeen joka kanssa kuin miksi mikä milloin missä miten mitä \
            mutta myös ole ovat tämä voi | ei ja jos kun oli tai | me on se",
        endings: "ssä stä llä ltä ksi taan tään inen minen kset ksen ttu nnassa | ssa sta \
            lla lle lta",
        elisions: "",
        letters: "äö",
    },
    Profile {
        code: "hu",
        algorithm: Algorithm::Hungarian,
        function_words: "csak egy és hogy hogyan kell lehet melyik miért mikor nem nincs vagy \
            vannak | az ez hol meg mi van volt | a de ha is mit",
        endings: "ból ből nak nek hoz hez ása ése ások ések | ban ben",
        elisions: "",
        letters: "áéíóöőúüű",
    },
    Profile {
        code: "ro",
        algorithm: Algorithm::Romanian,
        function_words: "această acest când că către dacă după este fost în între nu pentru \
            poate prin să sau și şi sunt trebuie unde | ce cu cum de din la mai pe se un | a al \
            care o",
        endings: "ului ilor ează ație | area ele elor",
        elisions: "",
        letters: "ăâîșțşţ",
    },
    Profile {
        code: "tr",
        algorithm: Algorithm::Turkish,
        function_words: "ama bir bu çok daha değil gibi hangi için ile nasıl neden nerede olarak \
            olan veya yok | da de ne ve | mi o var",
        endings: "ları leri ların lerin iyor ıyor uyor ında inde | mek",
        elisions: "",
        letters: "çğıöşü",
    },
    Profile {
        code: "el",
        algorithm: Algorithm::Greek,
        function_words: "από αυτό αυτή για γιατί δεν είναι ένα η ή θα και με μια να ο οι όταν \
            ποιο ποια που πού πότε πως πώς σε στα στη στην στις στο στον τα τη την της τι τις το \
            τον του τους των",
        endings: "",
        elisions: "",
        letters: "",
    },
    Profile {
        code: "ru",
        algorithm: Algorithm::Russian,
        function_words: "а без бы был была были было в во вы где да для до его если есть же за \
            зачем и из или их к как какая какие какой когда кто ли мы на над нас наш не но о об \
            он она они от по под почему при с со так то у уже чем что чтобы эта эти это этот я",
        endings: "",
        elisions: "",
        letters: "",
    },
    Profile {
        code: "ar",
        algorithm: Algorithm::Arabic,
        function_words: "أن أو أي أين إذا إلى إن التي الذي الى تم ثم ذلك على عن في قد كان كل كيف \
            لا لم لماذا لن ما ماذا متى مع من نحن هذا هذه هل هو هي و",
        endings: "",
        elisions: "",
        letters: "",
    },
];
