//! Every route from a tool to the model.
