"""Clicks without a window: an operator's own methods, run against a stand-in for the window manager."""

from inspect import isfunction
from types import MethodType, SimpleNamespace

import bpy

from facewright.operators import runner


class Proxy:
    """The real thing, but for the attributes that are given."""

    def __init__(self, real, **given):
        vars(self).update(given, _real=real)

    def __getattr__(self, name):
        return getattr(self._real, name)


class StandInOperator:
    """Python cannot make an instance of a registered operator, so this one borrows its methods and properties."""

    def __getattr__(self, name):
        if name in self.properties.bl_rna.properties:
            return getattr(self.properties, name)
        found = getattr(self.kind, name)
        return MethodType(found, self) if isfunction(found) else found

    def __setattr__(self, name, value):
        if name in self.properties.bl_rna.properties:
            setattr(self.properties, name, value)
        else:
            vars(self)[name] = value

    def report(self, level, message):
        self.messages.append((*level, message))


def event(kind, value="PRESS", **more):
    return SimpleNamespace(**{"type": kind, "value": value, "alt": False, "ctrl": False, "oskey": False} | more)


class FakeWindow:
    """Each tick of its timer takes one step of the job."""

    def __init__(self, monkeypatch):
        monkeypatch.setattr(runner, "bpy", Proxy(bpy, app=Proxy(bpy.app, background=False)))
        monkeypatch.setattr(runner, "_SLICE_SECONDS", 0)
        self.timers, self.handlers, self.prompts, self.modal_operators = [], [], [], []
        self._manager = Proxy(
            None,
            event_timer_add=lambda seconds, window: self.timers.append(seconds) or seconds,
            event_timer_remove=self.timers.remove,
            modal_handler_add=self.handlers.append,
            fileselect_add=self.prompts.append,
            invoke_props_dialog=lambda operator, **look: self.prompts.append(operator) or {"RUNNING_MODAL"},
            windows=[self],
        )

    @property
    def context(self):
        self._manager._real = bpy.context.window_manager
        return Proxy(bpy.context, window_manager=self._manager)

    def operator(self, name, **options):
        kind, idname = getattr(bpy.types, f"FACEWRIGHT_OT_{name}"), f"facewright.{name}"
        operator = type(name, (StandInOperator,), {"kind": kind, "bl_idname": idname})()
        properties = bpy.context.window_manager.operator_properties_last(idname)
        vars(operator).update(properties=properties, messages=[])
        for key in list(properties.keys()):
            properties.property_unset(key)
        for key, value in options.items():
            setattr(properties, key, value)
        return operator

    def click(self, name, **options):
        """Confirms a file browser or a dialog, and returns the operator with its job begun."""
        operator = self.operator(name, **options)
        status = operator.invoke(self.context, event("LEFTMOUSE"))
        if operator in self.prompts:
            assert not self.timers
            status = operator.execute(self.context)
        assert status == {"RUNNING_MODAL"} and self.handlers[-1] is operator, operator.messages
        return operator

    def send(self, operator, kind, value="PRESS", **more):
        return operator.modal(self.context, event(kind, value, **more))

    def ticks(self, operator):
        """The status after each tick, until the job ends."""
        while self.timers:
            yield self.send(operator, "TIMER", "NOTHING")
