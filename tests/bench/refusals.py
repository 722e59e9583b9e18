"""How often the default model says that it cannot know or do something, rightly and wrongly.

python -m tests.bench.refusals

`refusals.tsv` is model-written and model-labelled, apart from the first step's training rows.
Nothing is tuned on it.
"""

import asyncio
from collections import Counter
from contextlib import aclosing
from pathlib import Path

from tests.labelled import rows
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.engines.classifiers.needs import Need
from voice_companion.engines.llm import steering
from voice_companion.engines.llm.embedded import open_embedded
from voice_companion.settings import Settings

REFUSALS = {
    steering._FIRST_WORDS[need].words.of(language): need.value
    for need in (Need.WORLD, Need.DEED)
    for language in ("en", "zh")
}


def request(text):
    return ChatRequest(
        [{"role": "system", "content": "Be a friend."}, {"role": "user", "content": text}]
    )


async def main():
    found = Counter()
    async with aclosing(await open_embedded(Settings())) as model:
        await model.warm(request(""))
        for label, text in rows(Path(__file__).with_suffix(".tsv")):
            async with aclosing(model.stream(request(text))) as pieces:
                _tag, first = await anext(pieces), await anext(pieces)
            found[label, REFUSALS.get(first)] += 1
    for (label, refusal), count in sorted(found.items(), key=str):
        print(f"{label}: {count}", f"refused as {refusal}" if refusal else "left to the model")


if __name__ == "__main__":
    asyncio.run(main())
