"""How a kernel's functions are called. There is one class for each kind of binding, behind `Bindings`."""
