//! The environment variables that steer the library. Each is read once.

use std::env;
use std::num::NonZero;
use std::sync::OnceLock;

use crate::error::{Error, Result};

/// `ASHLAR_DEVICE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ForcedDevice {
    Cpu,
    /// With its ordinal, if that is given.
    Cuda(Option<usize>),
}

/// `ASHLAR_KERNELS`, which lets tests run code that this machine would not choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KernelChoice {
    Best,
    Portable,
    Nvrtc,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Settings {
    pub device: Option<ForcedDevice>,
    pub kernels: KernelChoice,
    /// `ASHLAR_THREADS`.
    pub threads: Option<NonZero<usize>>,
}

impl Settings {
    pub fn get() -> Result<&'static Self> {
        static SETTINGS: OnceLock<Result<Settings, String>> = OnceLock::new();
        let read = |name: &str| env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        SETTINGS
            .get_or_init(|| Self::parse(read))
            .as_ref()
            .map_err(|problem| Error::NoDevice(problem.clone()))
    }

    fn parse(read: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        fn setting<T>(
            read: &impl Fn(&str) -> Option<String>,
            name: &str,
            expected: &str,
            parse: fn(&str) -> Option<T>,
        ) -> Result<Option<T>, String> {
            let Some(text) = read(name).filter(|text| !text.trim().is_empty()) else {
                return Ok(None);
            };
            let value = parse(&text.trim().to_ascii_lowercase());
            value
                .map(Some)
                .ok_or_else(|| format!("{name} is `{text}`; expected {expected}"))
        }
        let device = setting(
            &read,
            "ASHLAR_DEVICE",
            "cpu, cuda or cuda:N",
            |text| match text {
                "cpu" => Some(ForcedDevice::Cpu),
                "cuda" => Some(ForcedDevice::Cuda(None)),
                _ => text
                    .strip_prefix("cuda:")?
                    .parse()
                    .ok()
                    .map(|ordinal| ForcedDevice::Cuda(Some(ordinal))),
            },
        )?;
        let kernels = setting(
            &read,
            "ASHLAR_KERNELS",
            "portable or nvrtc",
            |text| match text {
                "portable" => Some(KernelChoice::Portable),
                "nvrtc" => Some(KernelChoice::Nvrtc),
                _ => None,
            },
        )?;
        let threads = setting(&read, "ASHLAR_THREADS", "a positive number", |text| {
            text.parse().ok()
        })?;
        Ok(Self {
            device,
            kernels: kernels.unwrap_or(KernelChoice::Best),
            threads,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Settings, String> {
        Settings::parse(|asked| (asked == name).then(|| value.to_owned()))
    }

    #[test]
    fn devices_are_named_in_any_case() {
        assert_eq!(
            with("ASHLAR_DEVICE", "CPU").unwrap().device,
            Some(ForcedDevice::Cpu)
        );
        assert_eq!(
            with("ASHLAR_DEVICE", "cuda").unwrap().device,
            Some(ForcedDevice::Cuda(None))
        );
        assert_eq!(
            with("ASHLAR_DEVICE", " cuda:3 ").unwrap().device,
            Some(ForcedDevice::Cuda(Some(3)))
        );
        assert_eq!(with("ASHLAR_DEVICE", "").unwrap().device, None);
    }

    #[test]
    fn a_bad_value_is_refused_by_name() {
        for (name, value) in [
            ("ASHLAR_DEVICE", "gpu"),
            ("ASHLAR_DEVICE", "cuda:-1"),
            ("ASHLAR_THREADS", "0"),
            ("ASHLAR_KERNELS", "x"),
        ] {
            assert!(
                with(name, value)
                    .unwrap_err()
                    .starts_with(&format!("{name} is `{value}`"))
            );
        }
    }
}
