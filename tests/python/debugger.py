"""debugger.py LIBRARY: takes the frame hook as a debugger does, and later gives it back."""
import ctypes
import sys
import time

import vmtap

api = ctypes.pythonapi
api.PyInterpreterState_Get.restype = ctypes.c_void_p
api._PyInterpreterState_GetEvalFrameFunc.restype = ctypes.c_void_p
interpreter = ctypes.c_void_p(api.PyInterpreterState_Get())
default = ctypes.cast(api._PyEval_EvalFrameDefault, ctypes.c_void_p)
theirs = ctypes.cast(ctypes.CDLL(sys.argv[1]).evaluate, ctypes.c_void_p)


def hook():
    return api._PyInterpreterState_GetEvalFrameFunc(interpreter)


def hidden():
    pass


def shown():
    pass


assert hook() == default.value, "a hook is set with no listener"
api._PyInterpreterState_SetEvalFrameFunc(interpreter, theirs)
vmtap.start(path="debugged.rec", trace=True)
hidden()
assert hook() == theirs.value
api._PyInterpreterState_SetEvalFrameFunc(interpreter, default)
while hook() == default.value:
    time.sleep(0.01)
shown()
vmtap.stop()
assert hook() == default.value
