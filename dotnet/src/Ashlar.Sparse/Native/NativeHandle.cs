using System.Runtime.InteropServices;

namespace Ashlar.Native;

/// <summary>
/// Owns one handle of the native library. Native objects keep alive what they were made from, so handles
/// may be released in any order, on any thread.
/// </summary>
internal sealed class NativeHandle : SafeHandle
{
    private readonly Func<nint, int> _destroy;
    private readonly long _pressure;
    private volatile bool _disposed;

    /// <param name="value">The handle.</param>
    /// <param name="destroy">The export that destroys it.</param>
    /// <param name="pressure">Host bytes that the collector should know this object holds.</param>
    public NativeHandle(nint value, Func<nint, int> destroy, long pressure = 0)
        : base(0, ownsHandle: true)
    {
        _destroy = destroy;
        _pressure = pressure;
        SetHandle(value);
        if (pressure > 0)
        {
            GC.AddMemoryPressure(pressure);
        }
    }

    public override bool IsInvalid => handle == 0;

    /// <summary>True from Dispose on, even while a call on another thread still holds a lease.</summary>
    public bool IsDisposed => _disposed;

    /// <summary>Keeps the handle from being released or finalized until the lease is disposed.</summary>
    /// <param name="name">What an <see cref="ObjectDisposedException"/> calls the object.</param>
    public Lease Lease(string name)
    {
        ThrowIfDisposed(name);
        bool added = false;
        DangerousAddRef(ref added);
        return new Lease(this);
    }

    public void ThrowIfDisposed(string name)
    {
        if (_disposed)
        {
            throw Errors.Disposed(name);
        }
    }

    protected override void Dispose(bool disposing)
    {
        _disposed = true;
        base.Dispose(disposing);
    }

    protected override bool ReleaseHandle()
    {
        if (_pressure > 0)
        {
            GC.RemoveMemoryPressure(_pressure);
        }

        return _destroy(handle) == ASHLAR_OK;
    }
}

/// <summary>A reference to a <see cref="NativeHandle"/> for the length of a call. The default is null.</summary>
internal readonly ref struct Lease(NativeHandle? handle)
{
    public nint Value => handle?.DangerousGetHandle() ?? 0;

    public static implicit operator nint(Lease lease) => lease.Value;

    public void Dispose() => handle?.DangerousRelease();
}
