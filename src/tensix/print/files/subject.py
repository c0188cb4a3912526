"""What test_on_device.py tests: the package that this folder is in."""

import importlib
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(PACKAGE.parent))
PLAN = importlib.import_module(f"{PACKAGE.name}.plan").PLAN
CAN_SPLIT = all(each.can_split for each in PLAN.variants.values())
op = getattr(importlib.import_module(PACKAGE.name), PLAN.name)
