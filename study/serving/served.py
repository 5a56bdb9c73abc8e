"""The model that answers, and taking up a new one."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from study.model.model import Model
from study.serving.batching import Batcher
from study.serving.memory import give_back_free_memory
from study.serving.metrics import Metrics
from study.text import count, warn

# Of several clauses, so that all that a model computes once is ready.
FIRST_TEXT = "a first text, a second one, a third one, and a last one"


class Served:
    """This holds the model that answers, with its batcher and metrics, and swaps it for a new one when asked."""

    def __init__(self, model: Model, load: Callable[[], Model], say: Callable[[str], object]) -> None:
        self.model = model
        self._load = load
        self._say = say
        self.metrics = Metrics()
        self.batcher = Batcher(self.metrics.batches.observe)
        self.metrics.name(model)
        # Always the same thread, as each thread keeps a heap of its own.
        self._loader = ThreadPoolExecutor(1)
        self._is_asked = False
        self._reloading: asyncio.Task[None] | None = None

    def reload_soon(self) -> None:
        """Load the model again in the background.

        A call during a load gets a load of its own, as the folder may have changed again.
        """
        self._is_asked = True
        if not self._reloading or self._reloading.done():
            self._reloading = asyncio.create_task(self._reload())

    async def _reload(self) -> None:
        """Load the model and swap it in, for as long as that is asked for. If a load fails, keep the old model."""
        while self._is_asked:
            self._is_asked = False
            try:
                model = await asyncio.get_running_loop().run_in_executor(self._loader, self._load_and_try)
            except Exception as error:  # Whatever is wrong with it, the old model goes on.
                self.metrics.reloads.labels("failed").inc()
                self._tell(warn, f"The model {self.model.digest} goes on, as the new one failed: {error}")
            else:
                self.model = model
                self.metrics.name(model)
                self.metrics.reloads.labels("done").inc()
                await asyncio.get_running_loop().run_in_executor(self._loader, give_back_free_memory)
                self._tell(self._say, f"Serving the model {model.digest}, with {count(len(model.intents), 'intent')}.")

    def _load_and_try(self) -> Model:
        """Load the model, and return it once it has answered a first text."""
        model = self._load()
        model.predict(FIRST_TEXT)
        return model

    @staticmethod
    def _tell(how: Callable[[str], object], line: str) -> None:
        """Print a line with `how`, and ignore an output that has been closed."""
        # A closed terminal sends this signal too.
        with suppress(OSError):
            how(line)
