//! Puts copies and kernels on a stream.

use std::ptr::null_mut;

use cudarc::driver::sys;

use super::gpu::Current;
use super::{Gpu, Launch, NativeEvent, NativeStream};
use crate::device::Dim3;
use crate::error::{Error, Result};

/// `CUlaunchAttribute` with a 32-bit value. cudarc's has only the attributes of CUDA 12.0.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

const _: () = assert!(size_of::<Attribute>() == size_of::<sys::CUlaunchAttribute>());

const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;
const PREFERRED_SHARED_MEMORY_CARVEOUT: u32 = 14;

/// The first driver that takes a carveout with a launch.
const CARVEOUT_DRIVER: u32 = 12060;

/// A stream whose context is current.
pub(in crate::device) struct Queue<'a> {
    pub(super) stream: &'a NativeStream,
    capturing: bool,
    _context: Current,
}

impl<'a> Queue<'a> {
    pub(in crate::device) fn open(stream: &'a NativeStream) -> Result<Self> {
        let context = stream.gpu.make_current()?;
        Ok(Self {
            stream,
            capturing: stream.is_capturing()?,
            _context: context,
        })
    }

    /// Whether work goes into a CUDA graph instead of running.
    pub fn is_capturing(&self) -> bool {
        self.capturing
    }

    pub(super) fn record(&self, event: &NativeEvent) -> Result<()> {
        // SAFETY: the stream and the event are live.
        unsafe { driver!(cuEventRecord(event.handle(), self.stream.handle())) }
    }

    /// # Safety
    /// The ranges must be apart, and valid until the copy has run.
    pub(in crate::device) unsafe fn copy(
        &self,
        to: usize,
        from: usize,
        bytes: usize,
    ) -> Result<()> {
        // A copy of pageable memory may wait.
        let _relaxed = self.stream.gpu.enter()?;
        // SAFETY: the caller's promise. The driver tells host from device addresses.
        unsafe {
            driver!(cuMemcpyAsync(
                to as u64,
                from as u64,
                bytes,
                self.stream.handle()
            ))
        }
    }

    /// Copies between the memories of two GPUs, each given with its address.
    ///
    /// # Safety
    /// As for `copy`.
    pub(in crate::device) unsafe fn copy_between(
        &self,
        (to_gpu, to): (&Gpu, usize),
        (from_gpu, from): (&Gpu, usize),
        bytes: usize,
    ) -> Result<()> {
        let stream = self.stream.handle();
        let _relaxed = self.stream.gpu.enter()?;
        // SAFETY: the caller's promise.
        unsafe {
            driver!(cuMemcpyPeerAsync(
                to as u64,
                to_gpu.context()?,
                from as u64,
                from_gpu.context()?,
                bytes,
                stream
            ))
        }
    }

    /// # Safety
    /// The range must be valid until it has been zeroed.
    pub unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            driver!(cuMemsetD8Async(
                address as u64,
                0,
                bytes,
                self.stream.handle()
            ))
        }
    }

    /// # Safety
    /// `parameters` point to the kernel's parameters, which meet what it assumes.
    pub(super) unsafe fn launch(
        &self,
        launch: &Launch,
        parameters: &mut [*mut std::ffi::c_void],
    ) -> Result<()> {
        let Dim3 { x, y, z } = launch.grid.num_blocks;
        let limits = self.stream.gpu.max_blocks;
        if [x, y, z].contains(&0) {
            return Ok(());
        }
        if [x, y, z]
            .iter()
            .zip(&limits)
            .any(|(blocks, limit)| blocks > limit)
        {
            return Err(Error::InvalidGrid(format!(
                "a grid of {:?} exceeds the GPU's {limits:?}",
                [x, y, z]
            )));
        }
        // Drivers before 12.3 cannot put the overlap in a graph.
        let overlap =
            (launch.overlaps && launch.function.uses_hopper() && !self.capturing).then_some(1);
        let carveout = launch
            .shared_percent
            .filter(|_| super::driver_version() >= CARVEOUT_DRIVER);
        let mut attributes = [Attribute::default(); 2];
        let mut count = 0;
        for (id, value) in [
            (PROGRAMMATIC_STREAM_SERIALIZATION, overlap),
            (PREFERRED_SHARED_MEMORY_CARVEOUT, carveout),
        ] {
            if let Some(value) = value {
                (attributes[count].id, attributes[count].value[0]) = (id, value);
                count += 1;
            }
        }
        let threads = launch.grid.threads_per_block;
        let config = sys::CUlaunchConfig {
            gridDimX: x,
            gridDimY: y,
            gridDimZ: z,
            blockDimX: threads.x,
            blockDimY: threads.y,
            blockDimZ: threads.z,
            sharedMemBytes: launch.shared_bytes as u32,
            hStream: self.stream.handle(),
            attrs: attributes.as_mut_ptr().cast(),
            numAttrs: count as u32,
        };
        // SAFETY: the caller's promise. The driver copies the parameter before it returns.
        unsafe {
            driver!(cuLaunchKernelEx(
                &config,
                launch.function.handle(),
                parameters.as_mut_ptr(),
                null_mut()
            ))
        }
    }
}
