namespace NVMathNet.Memory;

/// <summary>Chooses where buffers get their memory.</summary>
public static class DeviceMemory
{
    private static readonly object s_gate = new();
    private static IDeviceMemoryManager s_default = CudaMallocMemoryManager.Instance;

    /// <summary>
    /// The manager of new buffers, those of returned matrices included; at first,
    /// <see cref="CudaMallocMemoryManager.Instance"/>. A buffer goes back to the manager it came from.
    /// </summary>
    public static IDeviceMemoryManager Default
    {
        get => Volatile.Read(ref s_default);
        set
        {
            ArgumentNullException.ThrowIfNull(value);
            lock (s_gate)
            {
                ManagerBridge.SetDefault(value);
                s_default = value;
            }
        }
    }
}
