using NVMathNet.Interop;

namespace NVMathNet.Tests;

public class SolverTests
{
    [Fact]
    public void VectorOperationsGiveTheirFormulas()
    {
        using DeviceBuffer<double> x = DeviceBuffer.From<double>([3, 4]), y = new(2);
        using DeviceBuffer<Complex> z = new(2);
        using var order = DeviceBuffer.From<int>([1, 0]);
        VectorOps.Fill(y, 2);
        VectorOps.Axpby(2, x, -1, y);
        VectorOps.Multiply(x, y, y);
        Assert.Equal((5, 36, 132), (VectorOps.Norm(x), VectorOps.Sum(y), VectorOps.Dot(x, y)));
        VectorOps.Gather(x, order, y);
        VectorOps.Divide(x, y, y);
        Assert.Equal([0.75, 4 / 3.0], y.ToArray());
        VectorOps.Convert(x, z);
        VectorOps.Scale(Complex.ImaginaryOne, z);
        Assert.Equal((25, new Complex(0, 7)), (VectorOps.Dot(z, z), VectorOps.Sum(z)));
        Assert.Throws<ArgumentException>("result", () => VectorOps.Convert(z, x));
        Assert.Throws<NotSupportedException>(() => VectorOps.Norm(order));
    }

    [Fact]
    public async Task TriangularSolvesNameTheirPartAsStored()
    {
        using var a = SparseMatrix.FromCsr<double>(2, 2, [0, 2, 4], [0, 1, 0, 1], [2, 3, 4, 1]);
        using DeviceBuffer<double> x = DeviceBuffer.From<double>([2, 1, 4, 0]), y = Support.Filled(4, 0);
        await SparseLinearAlgebra.SpSVAsync(a, x, y);
        Assert.Equal([1, -3, 0, 0], y.ToArray());
        SparseLinearAlgebra.SpSV(a, x, y, SparseTriangle.Upper, SparseDiagonal.Unit, alpha: 2, transpose: true);
        Assert.Equal([4, -10, 0, 0], y.ToArray());
        await SparseLinearAlgebra.SpSMAsync(a, x, y, n: 2);
        Assert.Equal([1, -3, 2, -8], y.ToArray());
        SparseLinearAlgebra.SpSM(
            a, new DenseView<double>(x, 2, 2, DenseLayout.ColumnMajor), new(y, 2, 2, DenseLayout.RowMajor));
        Assert.Equal([1, 2, -3, -8], y.ToArray());
        Assert.Throws<ArgumentException>("y", () => SparseLinearAlgebra.SpSV(a, x, x));
        Assert.Throws<ArgumentOutOfRangeException>(
            "triangle", () => SparseLinearAlgebra.SpSV(a, x, y, (SparseTriangle)2));
        a.Values.Clear();
        Assert.Contains(
            "row 0 is zero", Assert.Throws<ArgumentException>(() => SparseLinearAlgebra.SpSV(a, x, y)).Message);
    }

    [Fact]
    public void TheIterativeSolverTakesSpansAndOptions()
    {
        using BsrMatrix<double> a = Support.Small();
        SolveResult Solve(IterativeSolverOptions options, double[] x)
        {
            using var solver = new IterativeSolver<double>(a, options);
            solver.Refresh();
            return solver.Solve([3, 7, 11, 15], x);
        }

        double[] x = [0, 0, 0, 0, 9];
        Assert.Equal(new SolveResult(SolveStatus.IterationLimit, 0, 1), Solve(new() { MaxIterations = 0 }, x));
        Assert.Equal(1, Solve(new() { Preconditioner = Preconditioner.BlockJacobi }, x).Iterations);
        Assert.Equal([1, 1, 1, 1, 9], x, (expected, found) => Math.Abs(expected - found) < 1e-9);
        Assert.Throws<ArgumentException>("x", () => Solve(new(), [0]));
        Assert.Throws<ArgumentOutOfRangeException>("Restart", () => Solve(new() { Restart = 0 }, x));
        Assert.Throws<ArgumentOutOfRangeException>("Tolerance", () => Solve(new() { Tolerance = -1 }, x));
        using var halves = SparseMatrix.FromCsr<Half>(1, 1, [0, 1], [0], [Half.One]);
        Assert.Throws<NotSupportedException>(() => new IterativeSolver<Half>(halves));
    }

    [Fact]
    public async Task ASolveIsFollowedAndCancelledInMidCourse()
    {
        using CsrMatrix<double> a = Chain(2000);
        using DeviceBuffer<double> b = Support.Filled(2000, 1), x = Support.Filled(2000, 0);
        using var solver = new IterativeSolver<double>(a, new() { Method = KrylovMethod.ConjugateGradient });
        using var stop = new CancellationTokenSource();
        Task cancelled =
            solver.SolveAsync(b, x, new Handler(now => (now.Iterations > 20 ? stop : null)?.Cancel()), stop.Token);
        await Assert.ThrowsAnyAsync<OperationCanceledException>(() => cancelled);
        Assert.True(cancelled.IsCanceled);
        Assert.Equal(0, VectorOps.Norm(x));
        Assert.Throws<ArgumentException>("x", () => { _ = solver.SolveAsync(b, b); });

        // Neither the read nor the disposals wait for the task, yet they take effect after it.
        List<SolveResult> reports = [];
        Task<SolveResult> solve = solver.SolveAsync(b, x, new Handler(reports.Add));
        b.Dispose();
        solver.Dispose();
        Assert.Equal(1000, x.ToArray()[0], 1e-3);
        SolveResult result = await solve;
        Assert.Equal((true, result), (result.Converged, reports[^1]));
        Assert.All(reports[..^1], now => Assert.Equal(SolveStatus.Running, now.Status));
    }

    [Theory]
    [InlineData(CuDssReorderingAlg.Default)]
    [InlineData(CuDssReorderingAlg.BtfColamd)]
    [InlineData(CuDssReorderingAlg.NestedDissection)]
    public async Task TheDirectSolverRunsItsStagesOnDemand(CuDssReorderingAlg reordering)
    {
        using var a = SparseMatrix.FromCsr<Complex>(2, 2, [0, 1, 3], [0, 0, 1], [1, Complex.ImaginaryOne, 1]);
        using DeviceBuffer<Complex> b = DeviceBuffer.From<Complex>([2, 0]);
        using DeviceBuffer<Complex> x = new(2);
        using DeviceBuffer<Complex> doubled = DeviceBuffer.From<Complex>([2, new(0, 2), 2]);
        using var solver = new SparseDirectSolver<Complex>(
            a,
            new()
            {
                Structure = SparseMatrixStructure.Symmetric,
                View = SparseMatrixView.Lower,
                Reordering = reordering,
                RefinementSteps = 1,
            });
        await solver.AnalyzeAsync();
        Assert.Equal((4, 0), (solver.FactorNonZeros, solver.PerturbedPivots));
        await solver.SolveAsync(b, x);
        Assert.Equal([1, -Complex.ImaginaryOne], x.ToArray());
        solver.SetValues(doubled);
        solver.Solve(b, x);
        Assert.Equal([0.5, new(0, -0.5)], x.ToArray());
        doubled.Clear();
        Assert.Throws<InvalidOperationException>(solver.Refactorize);
        Assert.Throws<ArgumentOutOfRangeException>("nrhs", () => solver.Solve(b, x, nrhs: 0));
        Assert.True(solver.FactorizeAsync(new CancellationToken(true)).IsCanceled);
    }

    /// <summary>The second difference. A load of ones gives its first unknown half the size.</summary>
    internal static CsrMatrix<double> Chain(int size)
    {
        int[] all = [.. Enumerable.Range(0, size)];
        return SparseMatrix.FromTriplets<double>(
            size,
            size,
            [.. all, .. all[1..], .. all[..^1]],
            [.. all, .. all[..^1], .. all[1..]],
            [.. all.Select(_ => 2.0), .. Enumerable.Repeat(-1.0, (2 * size) - 2)]);
    }
}
