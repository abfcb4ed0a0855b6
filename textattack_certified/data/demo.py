"""The demo data: reviews and messages, made of model-written phrases and model-labelled by rule.

It is for trying the tools, not for comparing methods. Like real text, it uses some synonyms often
and others never, so an ordinary model is easy to attack.
"""

import random
from functools import cache

SIZES = {"demo:train": 2000, "demo:test": 300, "demo-spam:train": 800, "demo-spam:test": 300}

_PRAISE = (
    "good fine great superb excellent wonderful delightful amazing beautiful lovely funny clever "
    "witty exciting gripping moving touching charming enjoyable fresh original strong perfect "
    "brilliant memorable"
).split()
_BLAME = (
    "bad poor awful terrible dreadful boring dull tedious stupid absurd ridiculous ugly weak messy "
    "sloppy annoying stale tired corny strange clumsy bland pointless disappointing slow"
).split()
_FEELINGS = (["hated", "disliked", "regretted"], ["loved", "enjoyed", "admired", "liked"])
_THINGS = "film movie story plot script acting cast ending music dialogue book show scene".split()
_DEGREES = ["", "", "", "very ", "really ", "quite ", "rather ", "simply ", "totally "]
_OPENINGS = ["", "", "", "Honestly, ", "Overall, ", "I think ", "For me, ", "In the end, "]
# The label is that of `own`, `also` and `felt`. `other` is of the opposite kind.
_FRAMES = [
    "the {thing} is {degree}{own}",
    "what a {own} {thing}",
    "this {thing} was {own} and {also}",
    "the {thing} seems {degree}{own}, and the {second} is {also}",
    "I {felt} this {own} {thing}",
    "we {felt} the {thing} and its {also} {second}",
    "I found the whole {thing} {degree}{own}",
    "the {thing} is not {other}",
    "the {second} is {other}, but the {thing} is {degree}{own}",
    "a {own} {thing} with a {degree}{also} {second}",
]

# A message takes one phrase from each line of its class.
_MESSAGES = {
    "spam": [
        "Urgent!|Congratulations!|Final notice:|Dear customer,|Good news,|Hello,|Winner!",
        "you have won a {sum} cash prize|your account has been suspended|a free voucher is waiting|"
        "you are selected for a {sum} reward|your parcel is held for a fee|your loan is approved",
        "Call {phone} now to claim.|Click the link to confirm your details.|Text WIN to {code}.|"
        "Reply with your card number.|Verify your password today.|Offer ends soon, call {phone}.",
    ],
    "harmless": [
        "Hi,|Hey,|Sorry,|Morning!|Good news,|Hello,|Thanks again,|By the way,",
        "the train is late again|I left my keys at your place|we won the quiz last night|"
        "lunch has moved to {hour}|I am free after {hour}|your parcel came this morning|"
        "the tickets were {sum} in the end|mum says the soup is ready",
        "See you at {hour}.|Call me when you can.|Can you bring some milk?|Talk tonight?|"
        "Let me know what suits you.|I will text when I get there.|Hope the meeting went well.",
    ],
}


def _message(rng: random.Random) -> tuple[str, str]:
    label = "spam" if rng.random() < 0.3 else "harmless"
    text = " ".join(rng.choice(phrases.split("|")) for phrases in _MESSAGES[label])
    numbers = {
        "sum": f"${rng.randrange(1, 20) * 50}",
        "phone": f"555-01{rng.randrange(100):02}",  # These are reserved for fiction.
        "code": rng.randrange(60000, 90000),
        "hour": rng.randrange(1, 12),
    }
    return text.format_map(numbers), label


def _review(rng: random.Random) -> tuple[str, str]:
    positive = rng.random() < 0.5
    own = _PRAISE if positive else _BLAME
    other = _BLAME if positive else _PRAISE
    first, also = rng.sample(own, 2)
    thing, second = rng.sample(_THINGS, 2)
    text = rng.choice(_OPENINGS) + rng.choice(_FRAMES).format(
        own=first,
        also=also,
        other=rng.choice(other),
        felt=rng.choice(_FEELINGS[positive]),
        thing=thing,
        second=second,
        degree=rng.choice(_DEGREES),
    )
    for vowel in "aeiou":
        text = f" {text}".replace(f" a {vowel}", f" an {vowel}")[1:]
    sentence = text[0].upper() + text[1:] + rng.choice("...!")
    return sentence, "positive" if positive else "negative"


@cache
def demo_rows(name: str) -> list[dict[str, str]]:
    """No text occurs twice, within a split or across them."""
    data, _, split = name.partition(":")
    rng = random.Random(0)
    labels: dict[str, str] = {}
    while len(labels) < SIZES[f"{data}:train"] + SIZES[f"{data}:test"]:
        labels.setdefault(*(_review if data == "demo" else _message)(rng))
    rows = [{"text": text, "label": label} for text, label in labels.items()]
    rng.shuffle(rows)
    return rows[: SIZES[name]] if split == "train" else rows[-SIZES[name] :]
