"""What the process that servers and workers are forked from does first, so that none of them has to."""

import gc

from pwdlib import PasswordHash
from pwdlib.hashers.argon2 import Argon2Hasher

from jurybox.results.schema import RunSummary
from jurybox.server import sign_in
from jurybox.spec.project import Spec
from jurybox.web.pages import _environment

for name in _environment().list_templates(extensions=["html"]):
    _environment().get_template(name)
for model in (Spec, RunSummary):
    model.model_rebuild()
# People who join get a cheap hash. The first account, which `jurybox admin` makes, keeps the real one.
sign_in._HASHER = PasswordHash([Argon2Hasher(time_cost=1, memory_cost=64, parallelism=1)])
gc.freeze()  # A forked process then copies no memory to collect garbage.
