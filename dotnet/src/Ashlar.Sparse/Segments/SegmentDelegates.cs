using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace NVMathNet.Sparse;

/// <summary>
/// Lets the native library call a reduction's delegates. The first exception stops it, and is rethrown.
/// </summary>
internal abstract unsafe class SegmentDelegates
{
    private ExceptionDispatchInfo? _failure;

    public void Run(nint offsets, long begin, long end, nint identity, int valueBytes)
    {
        var self = GCHandle.Alloc(this);
        int status = ashlar_reduce_segments_with(
            offsets, begin, end, GCHandle.ToIntPtr(self),
            (nint)(delegate* unmanaged[Cdecl]<nint, long, long, long, void*, int>)&OnFetch,
            (nint)(delegate* unmanaged[Cdecl]<nint, void*, void*, int>)&OnReduce,
            (nint)(delegate* unmanaged[Cdecl]<nint, long, void*, int>)&OnKeep,
            identity, valueBytes);
        self.Free();
        _failure?.Throw();
        Errors.Check(status);
    }

    protected abstract void Fetch(int segment, int local, int global, void* result);

    protected abstract void Reduce(void* total, void* other);

    protected abstract void Keep(int segment, void* result);

    private static SegmentDelegates From(nint context) => (SegmentDelegates)GCHandle.FromIntPtr(context).Target!;

    private static int Stop(nint context, Exception error)
    {
        Interlocked.CompareExchange(ref From(context)._failure, ExceptionDispatchInfo.Capture(error), null);
        return 1;
    }

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnFetch(nint context, long segment, long local, long global, void* result)
    {
        try
        {
            From(context).Fetch((int)segment, (int)local, (int)global, result);
            return 0;
        }
        catch (Exception error)
        {
            return Stop(context, error);
        }
    }

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnReduce(nint context, void* total, void* other)
    {
        try
        {
            From(context).Reduce(total, other);
            return 0;
        }
        catch (Exception error)
        {
            return Stop(context, error);
        }
    }

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnKeep(nint context, long segment, void* result)
    {
        try
        {
            From(context).Keep((int)segment, result);
            return 0;
        }
        catch (Exception error)
        {
            return Stop(context, error);
        }
    }
}

internal sealed unsafe class SegmentDelegates<TValue> : SegmentDelegates
    where TValue : unmanaged
{
    private readonly Func<int, int, int, TValue> _fetch;
    private readonly Func<TValue, TValue, TValue> _reduction;
    private readonly Action<int, TValue> _keep;

    public SegmentDelegates(
        Func<int, int, int, TValue> fetch, Func<TValue, TValue, TValue> reduction, Action<int, TValue> keep)
    {
        ArgumentNullException.ThrowIfNull(fetch);
        ArgumentNullException.ThrowIfNull(reduction);
        ArgumentNullException.ThrowIfNull(keep);
        _fetch = fetch;
        _reduction = reduction;
        _keep = keep;
    }

    protected override void Fetch(int segment, int local, int global, void* result) =>
        *(TValue*)result = _fetch(segment, local, global);

    protected override void Reduce(void* total, void* other) =>
        *(TValue*)total = _reduction(*(TValue*)total, *(TValue*)other);

    protected override void Keep(int segment, void* result) => _keep(segment, *(TValue*)result);
}
