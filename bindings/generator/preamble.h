/* Ashlar: sparse linear algebra on the GPU and the CPU. MIT licence.
 * Generated from src/ffi by `scripts/bindings`. Do not edit.
 *
 * Rules that every function follows:
 * - It returns ASHLAR_OK or an ASHLAR_ERROR_ status. After an error its outputs are untouched, and
 *   ashlar_last_error describes the cause.
 * - It may be called from any thread, and leaves the thread's current CUDA context as it was.
 * - A pointer must not be null unless its comment allows it, and must be valid for the stated length.
 * - A handle that it gives is the caller's to destroy. Handles may be destroyed in any order: an object
 *   keeps alive what it was made from. Destroying null does nothing; a destroyed handle is an error.
 * - A string that it gives is UTF-8, and lasts until the thread next asks for a string.
 * - Calls on a buffer take effect in the order they were made, whichever streams they name.
 */
