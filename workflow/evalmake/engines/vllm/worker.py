"""The module that vLLM imports in each of its workers, to find `worker_extension_cls`.

That import is the only hook that runs before a worker captures its CUDA graphs. So, unlike any
other module, this one does work when it is imported, and nothing else imports it.
"""

import gc

from evalmake.engines.vllm.compat_worker import (
    WorkerMixin,
    make_batch_invariant,
    skip_empty_allocations,
)

__all__ = ["WorkerMixin"]

make_batch_invariant()
skip_empty_allocations()
gc.freeze()  # vLLM does so last, after several collections that visit all it has imported.
