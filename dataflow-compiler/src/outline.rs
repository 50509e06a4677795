//! A job's graph, as far as it is known without rustc.
