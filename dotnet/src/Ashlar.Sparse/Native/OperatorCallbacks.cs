using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace Ashlar.Native;

/// <summary>Lets the native library call an operator's delegates, for as long as it uses the operator.</summary>
internal sealed unsafe class OperatorCallbacks(OperatorCallbacks.Callback apply, OperatorCallbacks.Callback? adjoint)
{
    /// <summary>A callback runs on the thread of the call that uses it, which then rethrows this.</summary>
    [ThreadStatic]
    private static ExceptionDispatchInfo? s_failure;

    [ThreadStatic]
    private static int s_depth;

    private readonly Callback _apply = apply;
    private readonly Callback? _adjoint = adjoint;

    /// <summary>It takes handles that last until it returns.</summary>
    public delegate void Callback(nint x, nint y, nint stream);

    /// <summary>Whether this thread is within a callback.</summary>
    public static bool IsRunning => s_depth > 0;

    public static ExceptionDispatchInfo? TakeFailure() => Interlocked.Exchange(ref s_failure, null);

    /// <summary>Gives a new native operator.</summary>
    public nint CreateOperator(int device, int type, long rows, long cols)
    {
        var self = GCHandle.Alloc(this);
        delegate* unmanaged[Cdecl]<nint, nint, nint, nint, int> onApply = &OnApply;
        delegate* unmanaged[Cdecl]<nint, nint, nint, nint, int> onAdjoint = _adjoint is null ? null : &OnAdjoint;
        delegate* unmanaged[Cdecl]<nint, void> onRelease = &OnRelease;
        nint created;
        int status = ashlar_operator_create(
            device, type, rows, cols, (nint)onApply, (nint)onAdjoint, (nint)onRelease, (nint)self, (nint)(&created));
        if (status != ASHLAR_OK)
        {
            self.Free();
        }

        Errors.Check(status);
        return created;
    }

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnApply(nint context, nint x, nint y, nint stream) => Run(Of(context)._apply, x, y, stream);

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnAdjoint(nint context, nint x, nint y, nint stream) => Run(Of(context)._adjoint!, x, y, stream);

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static void OnRelease(nint context) => GCHandle.FromIntPtr(context).Free();

    private static OperatorCallbacks Of(nint context) => (OperatorCallbacks)GCHandle.FromIntPtr(context).Target!;

    private static int Run(Callback callback, nint x, nint y, nint stream)
    {
        s_depth++;
        try
        {
            callback(x, y, stream);
            return 0;
        }
        catch (Exception error)
        {
            s_failure = ExceptionDispatchInfo.Capture(error);
            return 1;
        }
        finally
        {
            s_depth--;
        }
    }
}
