"""Fetch the built-in models' files, and open them with onnxruntime."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jurybox.calls.addresses import unguarded
from jurybox.errors import JuryboxError


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str

    def file(self, name: str) -> Path:
        """The file's local path. It is downloaded once, with the hub client's progress bar."""
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download

        try:
            # With a full commit hash as the revision, a cached file needs no network.
            with unguarded():
                return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:  # The hub client raises its own, its HTTP library's and the OS's errors.
            raise JuryboxError(
                f"Could not download {name} of the model {self.repository} from huggingface.co: {error}\n"
                "Check the connection and run the command again. To work with no download, set "
                "`judges: {overlap: builtin:overlap}` and `embeddings: none` in the spec."
            ) from error


def open_session(path: Path) -> Any:
    """A single-threaded session. Callers run one input a core, which wastes less than splitting each input."""
    # onnxruntime reports usage to its maker unless this is set before it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
