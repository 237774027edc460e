//! Checks on what C passes in: pointers, sizes and constants.

use std::ffi::{CStr, c_char, c_void};
use std::time::Duration;

use super::guard::{Failure, Outcome};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::matrix::BlockOrder;
use crate::scalar::ElementType;

/// Element type: float.
pub const ASHLAR_TYPE_F32: i32 = 1;
/// Element type: double.
pub const ASHLAR_TYPE_F64: i32 = 2;
/// Element type: two floats, the real part first.
pub const ASHLAR_TYPE_C32: i32 = 3;
/// Element type: two doubles, the real part first.
pub const ASHLAR_TYPE_C64: i32 = 4;
/// Element type: IEEE half precision.
pub const ASHLAR_TYPE_F16: i32 = 5;
/// Element type: bfloat16.
pub const ASHLAR_TYPE_BF16: i32 = 6;
/// Element type: int32_t, for offsets and column indices.
pub const ASHLAR_TYPE_I32: i32 = 7;
/// Element type: int64_t.
pub const ASHLAR_TYPE_I64: i32 = 8;
/// Element type: bytes.
pub const ASHLAR_TYPE_U8: i32 = 9;

/// Device: the CPU. A GPU is named by its CUDA ordinal.
pub const ASHLAR_DEVICE_CPU: i32 = -1;
/// Device: the one that `ashlar_device_preferred` gives.
pub const ASHLAR_DEVICE_PREFERRED: i32 = -2;

/// Block order: row by row.
pub const ASHLAR_ROW_MAJOR: i32 = 0;
/// Block order: column by column.
pub const ASHLAR_COLUMN_MAJOR: i32 = 1;

const TYPES: [(i32, ElementType); 9] = [
    (ASHLAR_TYPE_F32, ElementType::F32),
    (ASHLAR_TYPE_F64, ElementType::F64),
    (ASHLAR_TYPE_C32, ElementType::ComplexF32),
    (ASHLAR_TYPE_C64, ElementType::ComplexF64),
    (ASHLAR_TYPE_F16, ElementType::F16),
    (ASHLAR_TYPE_BF16, ElementType::BF16),
    (ASHLAR_TYPE_I32, ElementType::I32),
    (ASHLAR_TYPE_I64, ElementType::I64),
    (ASHLAR_TYPE_U8, ElementType::U8),
];

/// Where a result goes. It is checked before the work and written after, so a failure leaves it
/// alone.
pub(super) struct Output<T>(*mut T);

impl<T> Output<T> {
    /// `pointer` must be null or writable.
    pub unsafe fn new(parameter: &str, pointer: *mut T) -> Outcome<Self> {
        if pointer.is_null() {
            Err(Failure::null(parameter))
        } else {
            Ok(Self(pointer))
        }
    }

    pub fn set(self, value: T) -> Outcome {
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

/// The error for a constant that is not one of those whose names begin with `prefix`.
pub(super) fn unknown(parameter: &'static str, code: i32, prefix: &str) -> Error {
    Error::range(
        parameter,
        format!("is {code}, which is not one of the {prefix} constants"),
    )
}

pub(super) fn element_type(code: i32) -> Result<ElementType> {
    let found = TYPES.iter().find(|(known, _)| *known == code);
    found
        .map(|(_, element)| *element)
        .ok_or_else(|| unknown("element_type", code, "ASHLAR_TYPE_"))
}

pub(super) fn scalar_type(code: i32) -> Result<ElementType> {
    match element_type(code)? {
        element if element.is_scalar() => Ok(element),
        other => Err(Error::argument(
            "element_type",
            format!("is {other}, but a matrix holds real or complex numbers"),
        )),
    }
}

pub(super) fn type_code(element: ElementType) -> i32 {
    TYPES
        .iter()
        .find(|(_, known)| *known == element)
        .expect("every type has a code")
        .0
}

pub(super) fn device(code: i32) -> Result<Device> {
    match code {
        ASHLAR_DEVICE_CPU => Ok(Device::cpu()),
        ASHLAR_DEVICE_PREFERRED => Device::preferred(),
        0.. => Device::cuda(code as usize),
        _ => Err(unknown("device", code, "ASHLAR_DEVICE_")),
    }
}

pub(super) fn device_code(device: Device) -> i32 {
    device
        .ordinal()
        .map_or(ASHLAR_DEVICE_CPU, |ordinal| ordinal as i32)
}

pub(super) fn block_order(code: i32) -> Result<BlockOrder> {
    match code {
        ASHLAR_ROW_MAJOR => Ok(BlockOrder::RowMajor),
        ASHLAR_COLUMN_MAJOR => Ok(BlockOrder::ColumnMajor),
        _ => Err(unknown(
            "block_order",
            code,
            "ASHLAR_ROW_MAJOR and ASHLAR_COLUMN_MAJOR",
        )),
    }
}

pub(super) fn size(parameter: &'static str, value: i64) -> Result<usize> {
    usize::try_from(value)
        .map_err(|_| Error::range(parameter, format!("is {value}, but must not be negative")))
}

pub(super) fn patience(microseconds: i64) -> Result<Duration> {
    size("microseconds", microseconds).map(|count| Duration::from_micros(count as u64))
}

/// The length of a host array, which may be null only if it is empty.
pub(super) fn host_length(
    parameter: &'static str,
    pointer: *const c_void,
    length: i64,
) -> Outcome<usize> {
    let length = usize::try_from(length)
        .map_err(|_| Error::range(parameter, format!("has the negative length {length}")))?;
    if pointer.is_null() && length > 0 {
        Err(Failure::null(parameter))
    } else {
        Ok(length)
    }
}

/// `pointer` must be null or readable for `length` elements during the call.
pub(super) unsafe fn host_slice<'a, T>(
    parameter: &'static str,
    pointer: *const T,
    length: i64,
) -> Outcome<&'a [T]> {
    match host_length(parameter, pointer.cast(), length)? {
        0 => Ok(&[]),
        _ if !pointer.is_aligned() => {
            Err(Error::argument(parameter, "is not aligned for its element type").into())
        }
        length if length > isize::MAX as usize / size_of::<T>() => {
            Err(Error::range(parameter, "is too long").into())
        }
        length => Ok(unsafe { std::slice::from_raw_parts(pointer, length) }),
    }
}

/// `pointer` must be null or a string that ends in a zero.
pub(super) unsafe fn text<'a>(parameter: &'static str, pointer: *const c_char) -> Outcome<&'a str> {
    if pointer.is_null() {
        return Err(Failure::null(parameter));
    }
    Ok(unsafe { CStr::from_ptr(pointer) }
        .to_str()
        .map_err(|_| Error::argument(parameter, "is not UTF-8"))?)
}

/// Reads a struct that begins with its own size as a `uint64_t`. A longer one comes from a newer
/// header, and is accepted if the fields that this library lacks are zero.
pub(super) unsafe fn sized_struct<T: Copy>(
    parameter: &'static str,
    pointer: *const T,
) -> Outcome<T> {
    const LONGEST: usize = 4096;
    if pointer.is_null() {
        return Err(Failure::null(parameter));
    }
    let given = unsafe { pointer.cast::<u64>().read_unaligned() } as usize;
    let known = size_of::<T>();
    if !(known..=LONGEST).contains(&given) {
        return Err(Error::argument(
            parameter,
            format!("has the struct_size {given}; set it to its sizeof, {known}"),
        )
        .into());
    }
    if unsafe { std::slice::from_raw_parts(pointer.cast::<u8>(), given) }[known..]
        .iter()
        .any(|&byte| byte != 0)
    {
        return Err(Error::Unsupported(format!(
            "{parameter} sets a field that is newer than this library"
        ))
        .into());
    }
    Ok(unsafe { pointer.read_unaligned() })
}

/// Whether a struct that begins with its own size is at least as long as `Whole`, which has it as
/// its first member.
pub(super) unsafe fn is_start_of<Whole>(pointer: *const Whole) -> bool {
    !pointer.is_null()
        && unsafe { pointer.cast::<u64>().read_unaligned() } >= size_of::<Whole>() as u64
}

/// The choice that a constant names, where the constants count from 0 and begin with `prefix`.
pub(super) fn choice<T: Copy>(
    parameter: &'static str,
    code: i32,
    prefix: &str,
    choices: &[T],
) -> Result<T> {
    choices
        .get(code as usize)
        .copied()
        .ok_or_else(|| unknown(parameter, code, prefix))
}

/// Interoptopus has no nullable function pointer, so it is told of a plain pointer.
macro_rules! passed_as_pointer {
    ($($callback:ty),*) => {$(
        unsafe impl interoptopus::lang::types::TypeInfo for $callback {
            const WIRE_SAFE: bool = false;
            const RAW_SAFE: bool = true;
            const ASYNC_SAFE: bool = false;
            const SERVICE_SAFE: bool = false;
            const SERVICE_CTOR_SAFE: bool = false;

            fn id() -> interoptopus::inventory::TypeId {
                <*const c_void>::id()
            }

            fn kind() -> interoptopus::lang::types::TypeKind {
                <*const c_void>::kind()
            }

            fn ty() -> interoptopus::lang::types::Type {
                <*const c_void>::ty()
            }

            fn register(inventory: &mut impl interoptopus::inventory::Inventory) {
                <*const c_void>::register(inventory);
            }
        }

        // A field of a struct must have this, though no struct here is ever serialised.
        unsafe impl interoptopus::lang::types::WireIO for $callback {
            fn write(&self, _: &mut impl std::io::Write) -> Result<(),
                interoptopus::wire::SerializationError> {
                interoptopus::bad_wire!()
            }

            fn read(_: &mut impl std::io::Read) -> Result<Self,
                interoptopus::wire::SerializationError> {
                interoptopus::bad_wire!()
            }

            fn live_size(&self) -> usize {
                interoptopus::bad_wire!()
            }
        }
    )*};
}
pub(super) use passed_as_pointer;
