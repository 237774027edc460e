using System.Collections.Concurrent;
using NVMathNet.Interop;

namespace NVMathNet;

/// <summary>What kind of processor a device is.</summary>
public enum DeviceBackend
{
    /// <summary>The host's processor.</summary>
    Cpu,

    /// <summary>An NVIDIA GPU.</summary>
    Cuda,
}

/// <summary>
/// A place where buffers live and work runs. With no usable GPU, the CPU stands in as the one device 0. The
/// environment variable <c>ASHLAR_DEVICE</c> (<c>cpu</c>, <c>cuda</c> or <c>cuda:N</c>) forces the default.
/// </summary>
public sealed unsafe class CudaDevice
{
    private static readonly ConcurrentDictionary<int, CudaDevice> s_devices = new();
    private static readonly AsyncLocal<CudaDevice?> s_current = new();
    private static Selection? s_preferred;

    private CudaStream? _defaultStream;

    private CudaDevice(int code)
    {
        Code = code;
        Name = Errors.Text(name => ashlar_device_name(code, name));
    }

    /// <summary>The host's processor, which is always there.</summary>
    public static CudaDevice Cpu => FromCode(ASHLAR_DEVICE_CPU);

    /// <summary>The number that <see cref="Get"/> takes; -1 for the CPU unless it stands in as device 0.</summary>
    public int DeviceId => this == Preferred.Device ? Math.Max(Code, 0) : Code;

    /// <summary>Whether this is a CPU or a GPU.</summary>
    public DeviceBackend Backend => Code == ASHLAR_DEVICE_CPU ? DeviceBackend.Cpu : DeviceBackend.Cuda;

    /// <summary>The processor's model name.</summary>
    public string Name { get; }

    /// <summary>Why this device is in use, such as "no NVIDIA driver was found".</summary>
    public string SelectionReason => this == Preferred.Device ? Preferred.Reason : "the program asked for it";

    /// <summary>The native library's number for this device.</summary>
    internal int Code { get; }

    /// <summary>The stream that a null stream stands for.</summary>
    internal CudaStream DefaultStream =>
        _defaultStream ??= new CudaStream(this, Errors.Create(stream => ashlar_stream_default(Code, stream)));

    /// <summary>The device that is current until the program chooses another.</summary>
    internal static CudaDevice Default => Preferred.Device;

    /// <summary>The device that a communicator has given this process, if one has.</summary>
    internal static CudaDevice? OfRank { get; set; }

    private static Selection Preferred => s_preferred ?? Select();

    private static bool CpuStandsIn => Preferred.Device.Backend == DeviceBackend.Cpu;

    /// <summary>The number of GPUs, or 1 when the CPU stands in.</summary>
    public static int GetDeviceCount()
    {
        int count;
        Errors.Check(ashlar_gpu_count((nint)(&count)));
        return CpuStandsIn ? 1 : count;
    }

    /// <summary>Gets a device by its number.</summary>
    /// <param name="deviceId">From 0, below <see cref="GetDeviceCount"/>.</param>
    /// <exception cref="CudaException">A device that was forced or asked for cannot be used.</exception>
    public static CudaDevice Get(int deviceId = 0)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(deviceId);
        ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(deviceId, GetDeviceCount());
        return CpuStandsIn ? Cpu : FromCode(deviceId);
    }

    /// <summary>The device on which new objects are made.</summary>
    /// <exception cref="CudaException"><c>ASHLAR_DEVICE</c> names a device that cannot be used.</exception>
    public static CudaDevice GetCurrent() => s_current.Value ?? OfRank ?? Preferred.Device;

    /// <summary>The newest CUDA version that the driver supports, as 1000 major + 10 minor; 0 with no driver.</summary>
    public static int GetDriverVersion() => Versions().Driver;

    /// <summary>The CUDA version that Ashlar uses, in the same form; 0 with no driver.</summary>
    public static int GetRuntimeVersion() => Versions().Used;

    /// <summary>Makes this the current device. The choice flows across <c>await</c> and into new tasks.</summary>
    public void SetAsCurrent() => s_current.Value = this;

    /// <summary>Waits for all work on the device.</summary>
    public void Synchronize() => Errors.Check(ashlar_device_synchronize(Code));

    /// <inheritdoc/>
    public override string ToString() => FormattableString.Invariant($"CudaDevice({DeviceId})");

    internal static CudaDevice FromCode(int code) => s_devices.GetOrAdd(code, static code => new CudaDevice(code));

    /// <summary>Runs <paramref name="action"/> with this device current.</summary>
    internal TResult AsCurrent<TResult>(Func<TResult> action)
    {
        CudaDevice? before = s_current.Value;
        s_current.Value = this;
        try
        {
            return action();
        }
        finally
        {
            s_current.Value = before;
        }
    }

    /// <summary>How many of a buffer's bytes on this device are the host's.</summary>
    internal long HostBytes(long bytes) => Backend == DeviceBackend.Cpu ? bytes : 0;

    private static Selection Select()
    {
        int code;
        nint codeAddress = (nint)(&code);
        string reason = Errors.Text(text => ashlar_device_preferred(codeAddress, text));
        var selection = new Selection(FromCode(code), reason);
        if (Interlocked.CompareExchange(ref s_preferred, selection, null) is null)
        {
            NVMathLog.Write(NVMathLogLevel.Information, "Device", $"Using {selection.Device.Name}: {reason}.");
        }

        return selection;
    }

    private static (int Driver, int Used) Versions()
    {
        int driver, used;
        Errors.Check(ashlar_cuda_versions((nint)(&driver), (nint)(&used)));
        return (driver, used);
    }

    private sealed record Selection(CudaDevice Device, string Reason);
}
