using System.Collections.Concurrent;
using NVMathNet.Interop;

namespace NVMathNet.Memory;

/// <summary>Gets each block straight from the device's driver, or on the CPU from the system.</summary>
public sealed class CudaMallocMemoryManager : IDeviceMemoryManager
{
    private readonly ConcurrentDictionary<nint, NativeHandle> _blocks = new();

    private CudaMallocMemoryManager()
    {
    }

    /// <summary>The one instance.</summary>
    public static CudaMallocMemoryManager Instance { get; } = new();

    /// <inheritdoc/>
    /// <exception cref="CudaException">Memory ran out.</exception>
    public nint Allocate(nuint sizeInBytes)
    {
        ArgumentOutOfRangeException.ThrowIfZero(sizeInBytes);
        nint buffer =
            ManagerBridge.CreateBuffer(this, ASHLAR_TYPE_U8, long.CreateSaturating(sizeInBytes), needsZeros: false);
        nint pointer = BufferCore.Expose(buffer);
        _blocks[pointer] = BufferCore.Own(buffer);
        return pointer;
    }

    /// <inheritdoc/>
    /// <exception cref="ArgumentException">The pointer is not zero, and this manager has not given it out.</exception>
    public void Free(nint pointer)
    {
        if (_blocks.TryRemove(pointer, out NativeHandle? block))
        {
            block.Dispose();
        }
        else if (pointer != 0)
        {
            throw ManagerBridge.UnknownPointer(pointer);
        }
    }
}
