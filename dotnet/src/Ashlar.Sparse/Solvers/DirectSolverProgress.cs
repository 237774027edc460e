using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace NVMathNet.Sparse;

/// <summary>What a direct solver is doing.</summary>
public enum DirectSolverPhase
{
    /// <summary>Ordering, and finding the structure of the factors.</summary>
    Analysis,

    /// <summary>Computing the factors. It starts again if the first pivots prove unstable.</summary>
    Factorization,
}

/// <summary>How far a direct solver has come.</summary>
/// <param name="Phase">The phase that is running.</param>
/// <param name="Fraction">The share of it that is done, from 0 to 1.</param>
public readonly record struct DirectSolverProgress(DirectSolverPhase Phase, double Fraction);

/// <summary>Passes a direct solver's reports to a handler, and stops it if that throws or is cancelled.</summary>
internal sealed unsafe class DirectSolverWatch(IProgress<DirectSolverProgress>? progress, CancellationToken ct)
{
    private ExceptionDispatchInfo? _failure;

    /// <summary>Runs an export that takes a callback and its context.</summary>
    public void Run(Func<nint, nint, int> export)
    {
        ct.ThrowIfCancellationRequested();
        GCHandle self = GCHandle.Alloc(this);
        try
        {
            delegate* unmanaged[Cdecl]<nint, int, double, int> callback = &OnProgress;
            Errors.Run(() =>
            {
                int status = export((nint)callback, GCHandle.ToIntPtr(self));
                _failure?.Throw();
                return status;
            });
        }
        finally
        {
            self.Free();
        }
    }

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnProgress(nint context, int phase, double fraction) =>
        ((DirectSolverWatch)GCHandle.FromIntPtr(context).Target!).Report(new((DirectSolverPhase)phase, fraction));

    private int Report(DirectSolverProgress now)
    {
        try
        {
            progress?.Report(now);
            ct.ThrowIfCancellationRequested();
            return 0;
        }
        catch (Exception error)
        {
            _failure = ExceptionDispatchInfo.Capture(error);
            return 1;
        }
    }
}
