"""The operations that a graph may have."""

UNARY = ("tanh", "sigmoid", "relu", "exp", "log", "abs", "sqrt", "sign")
BINARY = ("add", "sub", "mul", "div", "min", "max")  # An argument of width 1 is repeated.
#: The rest are linear(x, weight[, bias]), take(x, columns) and join(x, ...).
OPERATIONS = (*UNARY, *BINARY, "linear", "take", "join")
