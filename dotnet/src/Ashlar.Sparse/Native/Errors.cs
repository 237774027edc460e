using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;
using NVMathNet.Interop;
using NVMathNet.Memory;

namespace Ashlar.Native;

/// <summary>The one place where native statuses become exceptions.</summary>
internal static unsafe partial class Errors
{
    /// <summary>An export that writes a new handle to <paramref name="output"/>.</summary>
    public delegate int Creator(nint output);

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static void Check(int status)
    {
        if (status != ASHLAR_OK)
        {
            throw FromStatus(status);
        }
    }

    /// <summary>
    /// Whether to repeat a call that has just returned <paramref name="status"/>. If memory ran out, objects
    /// that were dropped without being disposed may hold it, so they are finalized first.
    /// </summary>
    public static bool ShouldRetry(int status)
    {
        if (status != ASHLAR_ERROR_OUT_OF_MEMORY || !ManagerBridge.FailureMayPass())
        {
            return false;
        }

        GC.Collect();
        GC.WaitForPendingFinalizers();
        return true;
    }

    /// <summary>Gets a new handle, with one retry if memory runs out.</summary>
    public static nint Create(Creator create) => Get<nint>(create);

    /// <summary>Gets what an export writes to its argument, with one retry if memory runs out.</summary>
    public static TValue Get<TValue>(Creator get)
        where TValue : unmanaged
    {
        TValue value = default;
        long calls = Collective.Calls;
        int status = get((nint)(&value));

        // One rank cannot repeat a call that all have made.
        Check(status != ASHLAR_OK && Collective.Calls == calls && ShouldRetry(status) ? get((nint)(&value)) : status);
        return value;
    }

    /// <summary>
    /// Makes a call that may allocate, and that changes nothing if it fails, with one retry if memory runs out.
    /// </summary>
    public static void Run(Func<int> call) => Create(_ => call());

    /// <summary>Gets the string that an export writes to its argument.</summary>
    public static string Text(Creator get) => Marshal.PtrToStringUTF8(Create(get)) ?? "";

    public static ObjectDisposedException Disposed(string name) => new(name);

    /// <summary>For a solve that has stopped. If nothing in this process stopped it, another rank did.</summary>
    public static void ThrowCauseOfStop(ExceptionDispatchInfo? progressFailure, CancellationToken ct)
    {
        Exception stop = FromStatus(ASHLAR_ERROR_STOPPED);
        progressFailure?.Throw();
        ct.ThrowIfCancellationRequested();
        throw new OperationCanceledException(stop.Message);
    }

    private static Exception FromStatus(int status)
    {
        if (status == ASHLAR_ERROR_STOPPED)
        {
            OperatorCallbacks.TakeFailure()?.Throw();
        }

        nint text = 0, name = 0;
        int code = 0;
        _ = ashlar_last_error((nint)(&text), (nint)(&name), (nint)(&code));
        string message = Marshal.PtrToStringUTF8(text) ?? "";
        string parameter = CamelCase(Marshal.PtrToStringUTF8(name) ?? "");
        return status switch
        {
            ASHLAR_ERROR_NULL => new ArgumentNullException(parameter, CamelCase(message)),
            ASHLAR_ERROR_OUT_OF_RANGE => new ArgumentOutOfRangeException(parameter, CamelCase(message)),
            ASHLAR_ERROR_INVALID_ARGUMENT => new ArgumentException(CamelCase(message), parameter),
            ASHLAR_ERROR_DESTROYED => Disposed(parameter),
            ASHLAR_ERROR_INVALID_MATRIX => new ArgumentException(CamelCase(message)),
            ASHLAR_ERROR_COMPILE => new ArgumentException(message),
            ASHLAR_ERROR_INVALID_FILE => new InvalidDataException(message),
            ASHLAR_ERROR_FILE_NOT_FOUND => new FileNotFoundException(message),
            ASHLAR_ERROR_IO => new IOException(message),
            ASHLAR_ERROR_OUT_OF_MEMORY =>
                ManagerBridge.TakeFailure() ?? new CudaException(CudaError.MemoryAllocation, message),
            ASHLAR_ERROR_NO_DEVICE => new CudaException(CudaError.NoDevice, message),
            ASHLAR_ERROR_CUDA => new CudaException((CudaError)code, message),
            ASHLAR_ERROR_NO_KERNEL => new CudaException(CudaError.InvalidDeviceFunction, message),
            ASHLAR_ERROR_INVALID_GRID => new CudaException(CudaError.InvalidValue, message),
            ASHLAR_ERROR_UNSUPPORTED => new NotSupportedException(message),
            _ => new InvalidOperationException(message),
        };
    }

    /// <summary>Spells native parameter names, such as row_offsets, as C# does.</summary>
    private static string CamelCase(string text) =>
        Underscored().Replace(text, match => match.Groups[1].Value.ToUpperInvariant());

    [GeneratedRegex("_([a-z])")]
    private static partial Regex Underscored();
}
