using NVMathNet.Interop;

namespace NVMathNet.Memory;

/// <summary>
/// Keeps freed blocks for reuse, the one freed last first. Sizes are rounded up to a power of two, at least
/// 512 bytes, and are exact above 1 GiB. When memory runs out it trims itself and tries once more.
/// </summary>
/// <param name="inner">Where blocks come from; null for <see cref="CudaMallocMemoryManager.Instance"/>.</param>
public sealed class CachingMemoryManager(IDeviceMemoryManager? inner = null) : IDeviceMemoryManager, IDisposable
{
    private const nuint SmallestBlock = 512;
    private const nuint LargestRoundedBlock = 1 << 30;

    private readonly IDeviceMemoryManager _inner = inner ?? CudaMallocMemoryManager.Instance;
    private readonly object _gate = new();
    private readonly Dictionary<Kind, Stack<nint>> _cached = [];
    private readonly Dictionary<nint, Kind> _inUse = [];
    private long _cachedBytes;
    private long _inUseBytes;
    private bool _disposed;

    /// <summary>The size of the blocks that wait for reuse.</summary>
    public long CachedBytes => Volatile.Read(ref _cachedBytes);

    /// <summary>The size of the blocks that are given out, after rounding.</summary>
    public long InUseBytes => Volatile.Read(ref _inUseBytes);

    /// <inheritdoc/>
    /// <exception cref="CudaException">Memory ran out, even after trimming.</exception>
    public nint Allocate(nuint sizeInBytes)
    {
        nuint size = sizeInBytes > LargestRoundedBlock
            ? sizeInBytes
            : BitOperations.RoundUpToPowerOf2(Math.Max(sizeInBytes, SmallestBlock));
        var kind = new Kind(CudaDevice.GetCurrent(), size);
        nint pointer = 0;
        lock (_gate)
        {
            ObjectDisposedException.ThrowIf(_disposed, this);
            if (_cached.TryGetValue(kind, out Stack<nint>? blocks) && blocks.TryPop(out pointer))
            {
                _cachedBytes -= (long)size;
            }
        }

        // The inner manager is called outside the lock, since it may wait for finalizers that free blocks.
        pointer = pointer != 0 ? pointer : AllocateNew(size);
        lock (_gate)
        {
            _inUse.Add(pointer, kind);
            _inUseBytes += (long)size;
        }

        return pointer;
    }

    /// <inheritdoc/>
    /// <exception cref="ArgumentException">The pointer is not zero, and this manager has not given it out.</exception>
    public void Free(nint pointer)
    {
        if (pointer == 0)
        {
            return;
        }

        lock (_gate)
        {
            if (!_inUse.Remove(pointer, out Kind kind))
            {
                throw ManagerBridge.UnknownPointer(pointer);
            }

            _inUseBytes -= (long)kind.Size;
            if (!_disposed)
            {
                _cached.TryAdd(kind, []);
                _cached[kind].Push(pointer);
                _cachedBytes += (long)kind.Size;
                return;
            }
        }

        _inner.Free(pointer);
    }

    /// <summary>Gives every cached block back to the inner manager.</summary>
    public void Trim() => Array.ForEach(TakeCached(), _inner.Free);

    /// <summary>Trims the cache. Blocks that are still in use go to the inner manager when they are freed.</summary>
    public void Dispose()
    {
        lock (_gate)
        {
            _disposed = true;
        }

        Array.ForEach(TakeCached(), pointer => ManagerBridge.FreeQuietly(_inner, pointer));
    }

    private nint[] TakeCached()
    {
        lock (_gate)
        {
            nint[] blocks = [.. _cached.Values.SelectMany(blocks => blocks)];
            _cached.Clear();
            _cachedBytes = 0;
            return blocks;
        }
    }

    private nint AllocateNew(nuint size)
    {
        try
        {
            return ManagerBridge.AllocateOrThrow(_inner, size);
        }
        catch (Exception error) when (ManagerBridge.IsOutOfMemory(error))
        {
            Trim();
            return ManagerBridge.AllocateOrThrow(_inner, size);
        }
    }

    /// <summary>Blocks of one kind can stand in for each other.</summary>
    private readonly record struct Kind(CudaDevice Device, nuint Size);
}
