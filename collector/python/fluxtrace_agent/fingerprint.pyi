# collector/source owns the module, and Go puts it here when it unpacks the agent.
from types import CodeType

def fingerprint(code: CodeType) -> int: ...
