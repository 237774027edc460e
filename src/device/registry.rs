//! The devices of this process, and which one is preferred.

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use super::cuda::{self, Gpu};
use super::settings::{ForcedDevice, Settings};
use super::{Stream, cpu};
use crate::error::{Error, Result};

/// What kind of processor a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The host's processor.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
}

/// A place where buffers live and work runs. Devices last as long as the process.
#[derive(Clone, Copy)]
pub struct Device(&'static DeviceState);

struct DeviceState {
    name: String,
    gpu: Option<Gpu>,
    stream: OnceLock<Stream>,
}

static CPU: LazyLock<DeviceState> = LazyLock::new(|| DeviceState {
    name: cpu::name(),
    gpu: None,
    stream: OnceLock::new(),
});

/// The GPUs, or why there are none.
static GPUS: LazyLock<Result<Vec<DeviceState>, String>> = LazyLock::new(|| {
    if Settings::get().map_err(|error| error.to_string())?.device == Some(ForcedDevice::Cpu) {
        return Err("ASHLAR_DEVICE asks for the CPU".into());
    }
    let state = |gpu: Gpu| DeviceState {
        name: gpu.name().into(),
        gpu: Some(gpu),
        stream: OnceLock::new(),
    };
    Ok(cuda::discover()?.into_iter().map(state).collect())
});

impl Device {
    /// The device that `ASHLAR_DEVICE` names; without it, the first GPU that has kernels, or else
    /// the CPU.
    ///
    /// # Errors
    /// When `ASHLAR_DEVICE` names a missing device, or an `ASHLAR_` variable is malformed.
    pub fn preferred() -> Result<Self> {
        Ok(Self::selection()?.0)
    }

    /// Why [`Device::preferred`] is the device it is.
    pub fn selection_reason() -> Result<&'static str> {
        Ok(&Self::selection()?.1)
    }

    fn selection() -> Result<&'static (Self, String)> {
        static SELECTION: OnceLock<(Device, String)> = OnceLock::new();
        if let Some(selection) = SELECTION.get() {
            return Ok(selection);
        }
        let selection = match Settings::get()?.device {
            Some(ForcedDevice::Cuda(ordinal)) => {
                let ordinal = ordinal.unwrap_or(0);
                let asked = format!("ASHLAR_DEVICE asks for GPU {ordinal}");
                (
                    Self::usable_gpu(ordinal)
                        .map_err(|why| Error::NoDevice(format!("{asked}, but {why}")))?,
                    asked,
                )
            }
            _ => match (0..Self::gpu_count())
                .find_map(|ordinal| Self::gpu_with_kernels(ordinal).ok())
            {
                Some(gpu) => (gpu, "it is the first usable NVIDIA GPU".into()),
                None => (
                    Self::cpu(),
                    Self::gpu_with_kernels(0).err().unwrap_or_default(),
                ),
            },
        };
        Ok(SELECTION.get_or_init(|| selection))
    }

    /// The ranks of a host take its usable GPUs in turn, unless `ASHLAR_DEVICE` names one.
    pub(crate) fn of_rank_on_host(rank: usize) -> Result<Self> {
        let preferred = Self::preferred()?;
        if matches!(Settings::get()?.device, Some(ForcedDevice::Cuda(Some(_)))) {
            return Ok(preferred);
        }
        let usable =
            (0..Self::gpu_count()).filter_map(|ordinal| Self::gpu_with_kernels(ordinal).ok());
        Ok(usable.cycle().nth(rank).unwrap_or(preferred))
    }

    /// The host's processor, which is always there.
    pub fn cpu() -> Self {
        Self(&CPU)
    }

    /// The GPU with this CUDA ordinal.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Self::usable_gpu(ordinal)
            .map_err(|why| Error::NoDevice(format!("GPU {ordinal} cannot be used: {why}")))
    }

    fn usable_gpu(ordinal: usize) -> Result<Self, String> {
        let gpus = GPUS.as_ref().map_err(String::clone)?;
        let state = gpus
            .get(ordinal)
            .ok_or_else(|| format!("the driver reports {} GPU(s)", gpus.len()))?;
        state
            .gpu
            .as_ref()
            .and_then(Gpu::shortcoming)
            .map_or(Ok(Self(state)), Err)
    }

    /// A GPU that is asked for by number can hold buffers even if no kernel runs on it. The default
    /// needs kernels.
    pub(crate) fn gpu_with_kernels(ordinal: usize) -> Result<Self, String> {
        let device = Self::usable_gpu(ordinal)?;
        device
            .gpu()
            .and_then(Gpu::lack_of_kernels)
            .map_or(Ok(device), Err)
    }

    /// The number of GPUs: 0 with no usable driver, or when `ASHLAR_DEVICE` asks for the CPU.
    pub fn gpu_count() -> usize {
        GPUS.as_ref().map_or(0, Vec::len)
    }

    /// The newest CUDA version that the driver supports, as 1000 major + 10 minor; 0 with no
    /// driver.
    pub fn driver_version() -> u32 {
        cuda::driver_version()
    }

    /// The architectures, such as 90 for Hopper, that this build has kernels compiled for.
    pub fn compiled_architectures() -> &'static [u32] {
        cuda::ARCHITECTURES
    }

    /// Whether this is a CPU or a GPU.
    pub fn backend(self) -> Backend {
        if self.0.gpu.is_some() {
            Backend::Cuda
        } else {
            Backend::Cpu
        }
    }

    /// The CUDA ordinal of a GPU.
    pub fn ordinal(self) -> Option<usize> {
        self.gpu().map(Gpu::ordinal)
    }

    /// The processor's model name.
    pub fn name(self) -> &'static str {
        &self.0.name
    }

    /// Waits for all work on the device, the library's or not.
    pub fn synchronize(self) -> Result<()> {
        self.gpu().map_or(Ok(()), |gpu| gpu.enter()?.synchronize())
    }

    /// The stream that calls use when they are given none.
    pub fn default_stream(self) -> Result<&'static Stream> {
        if let Some(stream) = self.0.stream.get() {
            return Ok(stream);
        }
        // It is a blocking stream, so it stays in order with other libraries' work on CUDA's
        // stream 0.
        let stream = Stream::blocking(self)?;
        Ok(self.0.stream.get_or_init(|| stream))
    }

    /// Whether this is a GPU that can reach the memory of `peer`, another GPU. If so and `enable`
    /// is set, it may from now on, and copies between the two bypass the host.
    pub(crate) fn peer_access(self, peer: Self, enable: bool) -> Result<bool> {
        let Some((gpu, peer)) = self.gpu().zip(peer.gpu()).filter(|_| self != peer) else {
            return Ok(false);
        };
        let is_possible = gpu.can_access(peer)?;
        if is_possible && enable {
            gpu.enable_access(peer)?;
        }
        Ok(is_possible)
    }

    pub(crate) fn gpu(self) -> Option<&'static Gpu> {
        self.0.gpu.as_ref()
    }

    /// Refuses an argument that lives on another device.
    pub(crate) fn expect(self, parameter: &'static str, other: Self) -> Result<()> {
        if self == other {
            return Ok(());
        }
        Err(Error::argument(
            parameter,
            format!("is on {other}, but the other arguments are on {self}"),
        ))
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ordinal() {
            Some(ordinal) => write!(formatter, "GPU {ordinal}"),
            None => formatter.write_str("the CPU"),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self} ({})", self.name())
    }
}
