"""Python functions as leaves of bt_executor's behavior trees.

    import bt_executor as bt

    @bt.condition
    def IsHeavy(kg: float, limit: float = 5.0) -> bool:
        return kg > limit

The decorators return what they are given, so a test calls a leaf like any function.
"""

from ._api import Failure, Halt, action, behaviour, condition, function

__all__ = ["Failure", "Halt", "action", "behaviour", "condition", "function"]
