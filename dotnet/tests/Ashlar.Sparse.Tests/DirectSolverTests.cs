namespace NVMathNet.Tests;

public class DirectSolverTests
{
    private static readonly DirectSolverOptions s_definite =
        new() { Structure = SparseMatrixStructure.SymmetricPositiveDefinite };

    [Fact]
    public void ItSolvesWithTheTransposesOfABlockMatrix()
    {
        using var entries = SparseMatrix.FromCsr<Complex>(2, 2, [0, 1, 3], [0, 0, 1], [2, Complex.ImaginaryOne, 1]);
        using BsrMatrix<Complex> a = entries.ToBsr(2, 2);
        using var solver = new SparseDirectSolver<Complex>(a);
        Complex[] both = [2, 0, 0, 1];
        solver.Solve(both, both);
        Assert.Equal([1, -Complex.ImaginaryOne, 0, 1], both);
        Assert.Throws<ArgumentException>("x", () => solver.Solve(both, new Complex[2]));
        Assert.Throws<ArgumentException>("b", () => solver.Solve(new Complex[3], new Complex[3]));

        using DeviceBuffer<Complex> b = DeviceBuffer.From<Complex>([0, 2]), x = new(2);
        DenseView<Complex> known = new(b, 2, 1, DenseLayout.RowMajor), unknown = new(x, 2, 1, DenseLayout.ColumnMajor);
        solver.Solve(known, unknown, MatrixOperation.Transpose);
        Assert.Equal([-Complex.ImaginaryOne, 2], x.ToArray());
        solver.Solve(known, unknown, MatrixOperation.ConjugateTranspose);
        Assert.Equal([Complex.ImaginaryOne, 2], x.ToArray());
        Assert.Throws<InvalidOperationException>(() => solver.Inertia);
    }

    [Fact]
    public void TheFactorsGiveTheInertiaTheDeterminantAndTheCondition()
    {
        using var a = SparseMatrix.FromCsr<float>(3, 3, [0, 1, 2, 3], [1, 0, 2], [2, 2, 8]);
        using var solver = new SparseDirectSolver<float>(a, new() { Structure = SparseMatrixStructure.Symmetric });
        Assert.Equal((0, ""), (solver.FactorBytes, solver.Description));
        solver.Analyze();
        Assert.InRange(solver.FactorBytes, 8 * solver.FactorNonZeros, 1000);
        Assert.StartsWith("LDL on the host", solver.Description, StringComparison.Ordinal);
        Assert.Equal((2, 1, 0), solver.Inertia);
        Assert.Equal(-1, solver.Determinant.Sign);
        Assert.Equal(Math.Log(32), solver.Determinant.Log, 1e-14);
        Assert.Equal(4, solver.EstimateCondition(), 1e-14);
    }

    [Fact]
    public void ItTakesTheCallersPermutation()
    {
        using CsrMatrix<double> a = SolverTests.Chain(1000);
        int[] order = Reordering.NestedDissection(a);
        Assert.InRange(order[^1], 300, 700);
        using var solver = new SparseDirectSolver<double>(a, new() { Permutation = order });
        double[] x = [.. Enumerable.Repeat(1.0, 1000)];
        solver.Solve(x, x);
        Assert.Equal(500, x[0], 1e-8);
        Assert.Contains("ordered by the caller", solver.Description, StringComparison.Ordinal);
        order[0] = order[1];
        Assert.Throws<ArgumentException>(
            "permutation", () => new SparseDirectSolver<double>(a, new() { Permutation = order }));
    }

    [Fact]
    public void AViewThatHasNoEffectIsLoggedOnce()
    {
        using var a = SparseMatrix.FromCsr<double>(2, 2, [0, 1, 3], [0, 0, 1], [2, -1, 2]);
        List<string> logged = [];
        NVMathLog.Handler = (level, category, message) => logged.Add($"{level} {category}: {message}");
        try
        {
            using var solver = new SparseDirectSolver<double>(a, new() { View = SparseMatrixView.Lower });
            double[] x = [2, 1];
            solver.Solve(x, x);
            Assert.Equal([1, 1], x);
        }
        finally
        {
            NVMathLog.Handler = null;
        }

        string line = Assert.Single(logged);
        Assert.StartsWith("Warning SparseDirectSolver: The view Lower", line, StringComparison.Ordinal);
    }

    [Fact]
    public async Task AHandlerFollowsEachPhaseAndMayStopIt()
    {
        using CsrMatrix<double> a = SolverTests.Chain(1000);
        using var solver = new SparseDirectSolver<double>(a, s_definite);
        using var source = new CancellationTokenSource();
        await Assert.ThrowsAnyAsync<OperationCanceledException>(
            () => solver.AnalyzeAsync(new Handler(_ => source.Cancel()), source.Token));
        Assert.Throws<FormatException>(() => solver.Analyze(new Handler(_ => throw new FormatException()), default));
        Assert.Equal(0, solver.FactorNonZeros);

        List<DirectSolverProgress> reports = [];
        await solver.FactorizeAsync(new Handler(reports.Add), CancellationToken.None);
        Assert.Equal(new(DirectSolverPhase.Analysis, 0), reports[0]);
        Assert.Equal(new(DirectSolverPhase.Factorization, 1), reports[^1]);
        Assert.Equal(Math.Log(1001), solver.Determinant.Log, 1e-9);
    }

    private sealed class Handler(Action<DirectSolverProgress> report) : IProgress<DirectSolverProgress>
    {
        public void Report(DirectSolverProgress value) => report(value);
    }
}
