namespace NVMathNet.Interop;

/// <summary>CUDA's error numbers. A <see cref="CudaException"/> may also carry one that has no name here.</summary>
public enum CudaError
{
    /// <summary>No error.</summary>
    Success = 0,

    /// <summary>An argument is not acceptable.</summary>
    InvalidValue = 1,

    /// <summary>Memory ran out.</summary>
    MemoryAllocation = 2,

    /// <summary>The driver could not be started.</summary>
    InitializationError = 3,

    /// <summary>The driver is shutting down.</summary>
    CudartUnloading = 4,

    /// <summary>Profiling is off.</summary>
    ProfilerDisabled = 5,

    /// <summary>No kernel suits the device.</summary>
    InvalidDeviceFunction = 98,

    /// <summary>No device has that number.</summary>
    InvalidDevice = 101,

    /// <summary>A copy has an impossible direction.</summary>
    InvalidMemcpyDirection = 21,

    /// <summary>A surface is not valid.</summary>
    InvalidSurface = 37,

    /// <summary>The driver is too old.</summary>
    InsufficientDriver = 35,

    /// <summary>The device cannot do this.</summary>
    NotSupported = 801,

    /// <summary>No usable device was found.</summary>
    NoDevice = 100,

    /// <summary>One device cannot reach another's memory.</summary>
    PeerAccessNotEnabled = 705,
}
