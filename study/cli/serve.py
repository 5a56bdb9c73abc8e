"""`study serve`."""

import os
import signal
from pathlib import Path
from typing import Annotated

from pydantic import Field

from study.api import load
from study.options import AllowImport, Device, ModelFolder, Option, Options, Threads
from study.text import count, say


class ServeOptions(Options):
    model: ModelFolder
    host: Annotated[
        str, Option("The address to listen on. To serve other machines, set STUDY_TOKEN or give --no-token.", "ADDRESS")
    ] = "127.0.0.1"
    port: Annotated[int, Option("The port to listen on. 0 takes any free one.", "N")] = Field(8000, ge=0, le=65535)
    no_token: Annotated[bool, Option("Let anyone who reaches --host use the model.")] = False
    log: Annotated[Path | None, Option("Add each message and its answer to this .jsonl file.", "FILE")] = None
    device: Device = None
    threads: Threads = 1
    allow_import: AllowImport = ()


def serve(options: ServeOptions) -> None:
    """Serve a model over HTTP.

    The routes are /predict, Rasa's /model/parse, /health, /metrics and /docs. SIGHUP loads MODEL again.
    """
    # One that comes while the first model loads must wait, and not end the server. Later threads inherit this.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    # The tokenizer would start a thread for each core, with a heap for each, and the server's batches are small.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    from study.model.folder.installing import kept_still
    from study.model.model import Model
    from study.serving import server
    from study.serving.message_log import message_log
    from study.serving.served import FIRST_TEXT, Served

    def loaded() -> Model:
        with kept_still(options.model) as folder:
            return load(folder, options.allow_import, device=options.device, threads=options.threads)

    with server.bound_socket(options.host, options.port, options.no_token) as bound:
        log = message_log(options.log)
        served = Served(loaded(), loaded, say)
        served.model.predict(FIRST_TEXT)
        bound.listen()
        host, port = bound.getsockname()[:2]
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        say(f"Serving {count(len(served.model.intents), 'intent')} at http://{address}/docs")
        server.serve(served, bound, log)
