//! Has Cargo download the SLEIGH specifications that `weakspot-binary` compiles.
//!
//! They come in `wazabin-sleigh-precompile`, whose own build compiles six of them that weakspot has no use
//! for. Cargo downloads a build dependency of a crate that has no build script, and never builds it.
