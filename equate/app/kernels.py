"""Each tab has a kernel of its own, which runs this Python and ends with the tab."""

from __future__ import annotations

import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from tornado.ioloop import IOLoop
from traitlets import default

# In seconds. A tab whose connection drops, as when a laptop wakes, has this long to come back.
_TO_RECONNECT = 5
KERNEL_SETTINGS = {
    # A page that was left while it loaded never connects at all.
    "cull_idle_timeout": 60,
    "cull_interval": 5,
    # A kernel's own ports do not ask for the token.
    "transport_encryption": "auto" if zmq.has("curve") else "disabled",
}


class ThisPython(KernelSpecManager):
    """An installed kernel named python3 may belong to an environment without equate."""

    @default("kernel_dirs")
    def _no_installed_kernels(self) -> list[str]:
        return []


class TabKernels(AsyncMappingKernelManager):
    """A tab asks for its kernel's end as it closes, but cannot if the browser quits or crashes."""

    def notify_disconnect(self, kernel_id: str) -> None:
        super().notify_disconnect(kernel_id)
        IOLoop.current().call_later(_TO_RECONNECT, self._end_if_unused, kernel_id)

    async def _end_if_unused(self, kernel_id: str) -> None:
        if kernel_id not in self or self.get_kernel(kernel_id).shutting_down:
            return
        if not self.kernel_model(kernel_id)["connections"]:
            await self.shutdown_kernel(kernel_id)
