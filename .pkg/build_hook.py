"""Leaves onnxruntime out of a wheel that is built on musl, as on Alpine Linux.

It has no wheel there, and no environment marker can tell musl from glibc. Pail then searches by keyword.
"""

import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WithoutOnnxruntimeOnMusl(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or ""):
            needs = self.metadata.core.dependencies
            needs[:] = [need for need in needs if not need.startswith("onnxruntime")]
