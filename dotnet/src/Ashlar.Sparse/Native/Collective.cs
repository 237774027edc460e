using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;
using NVMathNet.Interop;

namespace Ashlar.Native;

/// <summary>
/// A native communicator, for the calls that all of its ranks make. Everything that was made from it holds it, so that
/// even a disposed object can tell the other ranks of its exception. The collector frees it.
/// </summary>
[SuppressMessage("Design", "CA1001", Justification = "It has no one owner.")]
internal sealed unsafe class Collective
{
    private static volatile bool s_exists;

    private readonly NativeHandle _native;

    public Collective(nint handle)
    {
        _native = new NativeHandle(handle, ashlar_communicator_destroy);
        s_exists = true;
    }

    /// <summary>A number that grows whenever a call of this thread's reaches other ranks.</summary>
    public static long Calls
    {
        get
        {
            long count = 0;
            _ = s_exists ? ashlar_collective_call_count((nint)(&count)) : 0;
            return count;
        }
    }

    /// <summary>Makes a call. If that throws before it has reached the other ranks, their call throws too.</summary>
    public static TResult Run<TResult>(Collective? ranks, Func<TResult> call)
    {
        long before = Calls;
        try
        {
            return call();
        }
        catch (Exception error) when (ranks is not null && Calls == before)
        {
            ranks.Fail(error);
            throw;
        }
    }

    /// <summary>The same for an export, whose status it checks.</summary>
    public static void Check(Collective? ranks, Func<int> export) => Run(ranks, () => Errors.Create(_ => export()));

    public Lease Lease() => _native.Lease(nameof(Collective));

    /// <summary>Takes the place of a call.</summary>
    public void Fail(Exception error)
    {
        int status = error switch
        {
            ArgumentOutOfRangeException => ASHLAR_ERROR_OUT_OF_RANGE,
            ArgumentException => ASHLAR_ERROR_INVALID_ARGUMENT,
            OutOfMemoryException => ASHLAR_ERROR_OUT_OF_MEMORY,
            CudaException { ErrorCode: CudaError.MemoryAllocation } => ASHLAR_ERROR_OUT_OF_MEMORY,
            NotSupportedException => ASHLAR_ERROR_UNSUPPORTED,
            OperationCanceledException => ASHLAR_ERROR_STOPPED,
            _ => ASHLAR_ERROR_INVALID_OPERATION,
        };
        using Lease self = Lease();
        nint message = Marshal.StringToCoTaskMemUTF8(error.Message);
        _ = ashlar_communicator_fail(self, status, message);
        Marshal.FreeCoTaskMem(message);
    }
}
