//! What kernels are compiled for, and which GPUs can run the result. The build script and the
//! library share this.

/// Hopper's machine code has instructions that later GPUs lack.
const HOPPER: u32 = 90;

/// Jetson Orin and Thor run only machine code that was compiled for them, and no other GPU runs
/// theirs.
const JETSONS: [u32; 2] = [87, 101];

/// Compiled code for a compute capability, written as 90 for 9.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// PTX, which the driver compiles for that GPU or any later one.
    Ptx(u32),
    /// Machine code. It orders after PTX, so that the greatest target that runs is the best.
    Machine(u32),
}

impl Target {
    /// The name that nvcc and NVRTC know it by.
    pub fn name(self) -> String {
        match self {
            Self::Ptx(architecture) => format!("compute_{architecture}"),
            Self::Machine(HOPPER) => "sm_90a".into(),
            Self::Machine(architecture) => format!("sm_{architecture}"),
        }
    }

    /// Whether this code, from that toolkit, runs on a GPU under that driver. Versions are 1000
    /// major + 10 minor.
    pub fn runs_on(self, gpu: u32, toolkit: u32, driver: u32) -> bool {
        match self {
            Self::Ptx(architecture) => architecture <= gpu && toolkit <= driver,
            Self::Machine(architecture) => {
                let must_match = architecture == HOPPER
                    || JETSONS.contains(&architecture)
                    || JETSONS.contains(&gpu);
                let same_generation = architecture / 10 == gpu / 10 && architecture <= gpu;
                let suits_gpu = if must_match {
                    architecture == gpu
                } else {
                    same_generation
                };
                suits_gpu && toolkit / 1000 <= driver / 1000
            }
        }
    }
}
