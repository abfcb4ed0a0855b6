"""TextAttack's attack recipes: which a certificate can cover, and which `attack` can run."""

from dataclasses import dataclass

from ..support.errors import InputError, excerpt, nearest


@dataclass(frozen=True)
class StockRecipe:
    """What is known of a recipe without building it.

    Attributes:
        not_covered: Why it is no threat. Empty for one that `named.NAMED` has.
        not_run: Why `attack --recipe` refuses it. Empty for one that it runs.
        needs: The downloads that building and running it takes.
    """

    not_covered: str = ""
    not_run: str = ""
    needs: tuple[str, ...] = ()


BAD_CHARACTERS = "bad-characters"
STOP_WORDS = "NLTK's stop words"
WORDNET = "WordNet"
VECTORS = "TextAttack's counter-fitted vectors"
SENTENCE_ENCODER = "the Universal Sentence Encoder (from TensorFlow Hub)"
TAGGER = "NLTK's tagger (python -m nltk.downloader averaged_perceptron_tagger_eng universal_tagset)"
GOOGLE_MODEL = "Google's one-billion-word language model (from TextAttack's S3 bucket)"

_BY_CONTEXT = "a masked language model chooses its swaps from the words around them"
_OWN_NEIGHBOURS = "no name stands for its set of neighbours (in Python, threat= takes the attack)"
_SEQUENCES = "it attacks models that write text, and not classifiers"


def _from_hub(model: str) -> str:
    return f"{model} (from the Hugging Face Hub)"


STOCK_RECIPES = {
    "pwws": StockRecipe(needs=(STOP_WORDS, WORDNET)),
    "deepwordbug": StockRecipe(needs=(STOP_WORDS,)),
    "pruthi": StockRecipe(needs=(STOP_WORDS,)),
    "alzantot": StockRecipe(needs=(STOP_WORDS, VECTORS, GOOGLE_MODEL)),
    "faster-alzantot": StockRecipe(
        needs=(
            STOP_WORDS,
            VECTORS,
            "the learning-to-write language model (from TextAttack's S3 bucket)",
        )
    ),
    "textfooler": StockRecipe(needs=(VECTORS, SENTENCE_ENCODER, TAGGER)),
    "a2t": StockRecipe(
        _OWN_NEIGHBOURS,
        needs=(
            STOP_WORDS,
            VECTORS,
            TAGGER,
            "sentence-transformers (pip install sentence-transformers)",
            _from_hub("sentence-transformers/stsb-distilbert-base"),
        ),
    ),
    "kuleshov": StockRecipe(
        _OWN_NEIGHBOURS,
        needs=(STOP_WORDS, VECTORS, _from_hub("gpt2")),
    ),
    "iga": StockRecipe("it swaps a word that it has swapped before", needs=(STOP_WORDS, VECTORS)),
    "leap": StockRecipe("it swaps a word that it has swapped before", needs=(STOP_WORDS, WORDNET)),
    "pso": StockRecipe(
        "its swaps depend on a word's part of speech in the changed text",
        needs=(
            STOP_WORDS,
            "HowNet's candidates (from TextAttack's S3 bucket)",
            _from_hub("flair/upos-english-fast"),
        ),
    ),
    "textbugger": StockRecipe(
        "it inserts spaces, which split a word in two",
        needs=(
            STOP_WORDS,
            VECTORS,
            SENTENCE_ENCODER,
            "textattack/shared/intentional_homoglyphs.txt, which TextAttack 0.3.11 is published "
            "without (copy it from TextAttack's repository)",
        ),
    ),
    "bae": StockRecipe(
        _BY_CONTEXT, needs=(STOP_WORDS, SENTENCE_ENCODER, TAGGER, _from_hub("bert-base-uncased"))
    ),
    "bert-attack": StockRecipe(
        _BY_CONTEXT, needs=(STOP_WORDS, SENTENCE_ENCODER, _from_hub("bert-base-uncased"))
    ),
    "clare": StockRecipe(
        "a masked language model inserts, merges and swaps words by their context",
        needs=(
            STOP_WORDS,
            SENTENCE_ENCODER,
            _from_hub("distilroberta-base"),
            _from_hub("flair/upos-english-fast"),
        ),
    ),
    "checklist": StockRecipe(
        "it changes the number of words, and finds names and places by their context",
        needs=(_from_hub("flair/ner-english"),),
    ),
    "hotflip": StockRecipe(
        "the model's gradient chooses its swaps",
        "TextAttack builds it only for its own LSTM, whose embedding it reads",
    ),
    BAD_CHARACTERS: StockRecipe("it hides characters, which the threat hidden-characters covers"),
    "input-reduction": StockRecipe(
        "it deletes words", "it aims to keep the classifier's answer while it deletes words"
    ),
    "morpheus": StockRecipe(_SEQUENCES, _SEQUENCES),
    "seq2sick": StockRecipe(_SEQUENCES, _SEQUENCES),
}


def runnable(name: str) -> StockRecipe:
    """The recipe of that name, unless `attack --recipe` refuses it."""
    names = [each for each, recipe in STOCK_RECIPES.items() if not recipe.not_run]
    choices = f"--recipe is one of {', '.join(names)}."
    if not isinstance(name, str) or name not in STOCK_RECIPES:
        near = nearest(str(name).lower(), STOCK_RECIPES)
        raise InputError(f"TextAttack has no recipe {excerpt(name)}. {near} {choices}")
    if reason := STOCK_RECIPES[name].not_run:
        raise InputError(f"The recipe {name} cannot be run here: {reason}. {choices}")
    return STOCK_RECIPES[name]
