"""The functions of FMI 2.0, and the C parameters of those that a tire has no use for."""

WORKING = """GetTypesPlatform GetVersion Reset Instantiate FreeInstance ExitInitializationMode
    SetReal GetReal DoStep SetContinuousStates GetContinuousStates GetDerivatives NewDiscreteStates
    GetNominalsOfContinuousStates CompletedIntegratorStep GetFMUstate SetFMUstate
    FreeFMUstate""".split()

_LIST = ("const fmi2ValueReference *", "size_t")
_STEPS = ("EnterInitializationMode", "Terminate", "EnterEventMode", "EnterContinuousTimeMode")
_ACCEPTED: dict[str, tuple[str, ...]] = dict.fromkeys(_STEPS, ()) | {
    "SetDebugLogging": ("fmi2Boolean", "size_t", "const fmi2String *"),
    "SetupExperiment": ("fmi2Boolean", "fmi2Real", "fmi2Real", "fmi2Boolean", "fmi2Real"),
    "SetTime": ("fmi2Real",),
    "GetEventIndicators": ("fmi2Real *", "size_t"),
}
_REFUSED = {
    "SerializedFMUstateSize": ("fmi2FMUstate", "size_t *"),
    "SerializeFMUstate": ("fmi2FMUstate", "fmi2Byte *", "size_t"),
    "DeSerializeFMUstate": ("const fmi2Byte *", "size_t", "fmi2FMUstate *"),
    "GetDirectionalDerivative": (*_LIST, *_LIST, "const fmi2Real *", "fmi2Real *"),
    "SetRealInputDerivatives": (*_LIST, "const fmi2Integer *", "const fmi2Real *"),
    "GetRealOutputDerivatives": (*_LIST, "const fmi2Integer *", "fmi2Real *"),
    "CancelStep": (),
}
_KINDS = ("Integer", "Boolean", "String")

IDLE = [
    *((name, parameters, "fmi2OK") for name, parameters in _ACCEPTED.items()),
    *((name, parameters, 'refuse(c, "not supported")') for name, parameters in _REFUSED.items()),
    *(
        (verb + kind, (*_LIST, f"{const}fmi2{kind} *"), 'p2 ? refuse(c, "all are Real") : fmi2OK')
        for kind in _KINDS
        for verb, const in (("Get", ""), ("Set", "const "))
    ),
    *(
        (f"Get{kind}Status", ("const fmi2StatusKind", f"fmi2{kind or 'Status'} *"), "fmi2Discard")
        for kind in ("", "Real", *_KINDS)
    ),
]
"""For each idle function: its name, its parameters after the instance, and what it returns."""
