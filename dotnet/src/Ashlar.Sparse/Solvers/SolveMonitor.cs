using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace NVMathNet.Sparse;

/// <summary>Follows one native solve. What the handler throws stops the solve, and is rethrown.</summary>
internal sealed unsafe class SolveMonitor(Action<SolveResult>? handler)
{
    private ExceptionDispatchInfo? _failure;

    public SolveResult Run(nint solver, nint b, nint x)
    {
        var self = GCHandle.Alloc(this);
        try
        {
            nint callback = handler is null
                ? 0
                : (nint)(delegate* unmanaged[Cdecl]<nint, AshlarSolveResult*, int>)&OnProgress;
            AshlarSolveResult result;
            int Solve(AshlarSolveResult* output) =>
                ashlar_iterative_solver_solve(solver, b, x, callback, GCHandle.ToIntPtr(self), (nint)output);
            int status = Solve(&result);
            status = Errors.ShouldRetry(status) ? Solve(&result) : status;
            _failure?.Throw();
            Errors.Check(status);
            return SolveResult.Of(result);
        }
        finally
        {
            self.Free();
        }
    }

    [UnmanagedCallersOnly(CallConvs = [typeof(CallConvCdecl)])]
    private static int OnProgress(nint context, AshlarSolveResult* now) =>
        ((SolveMonitor)GCHandle.FromIntPtr(context).Target!).Report(SolveResult.Of(*now));

    private int Report(SolveResult now)
    {
        try
        {
            handler!(now);
            return 0;
        }
        catch (Exception error)
        {
            _failure = ExceptionDispatchInfo.Capture(error);
            return 1;
        }
    }
}
