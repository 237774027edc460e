namespace NVMathNet.Sparse;

/// <summary>Why a solve stopped.</summary>
public enum SolveStatus
{
    /// <summary>The exact residual meets a tolerance, to within a factor of two.</summary>
    Converged,

    /// <summary>It has not stopped. Only reports of progress say this.</summary>
    Running,

    /// <summary>It has taken the most iterations allowed.</summary>
    IterationLimit,

    /// <summary>The method cannot go on, even after a restart. The matrix may be singular.</summary>
    Breakdown,

    /// <summary>The method needs a definite matrix or preconditioner, and found that it is not.</summary>
    Indefinite,

    /// <summary>The matrix, b or the first guess holds an infinity or a NaN. x is unchanged.</summary>
    NotFinite,

    /// <summary>The residual has stopped improving. A solve whose tolerances are both zero never ends so.</summary>
    Stagnated,
}

/// <summary>How a solve went, or is going.</summary>
/// <param name="Status">Why it stopped.</param>
/// <param name="Iterations">The iterations so far, over all restarts.</param>
/// <param name="RelativeResidual">|b - A x| / |b|, computed from x. While the solve runs it is the method's own
/// estimate.</param>
public readonly record struct SolveResult(SolveStatus Status, int Iterations, double RelativeResidual)
{
    /// <summary>Whether the true residual meets a tolerance.</summary>
    public bool Converged => Status == SolveStatus.Converged;

    internal static SolveResult Of(AshlarSolveResult native) =>
        new((SolveStatus)native.status, (int)native.iterations, native.relative_residual);
}
