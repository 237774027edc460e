namespace NVMathNet.Tests;

public class OperatorTests
{
    private const int Size = 50;

    [Fact]
    public void ASolverKeepsItsCallbacksAndSolversAlive()
    {
        using CsrMatrix<double> a = SolverTests.Chain(Size);
        IterativeSolver<double> Make()
        {
            using LinearOperator<double> product = LinearOperator.Create<double>(
                Size, Size, (x, y, stream) => SparseLinearAlgebra.SpMV(a, x, y, stream: stream));
            using var direct = new SparseDirectSolver<double>(a);
            using var inner = new IterativeSolver<double>(a) { CustomPreconditioner = LinearOperator.Inverse(direct) };
            using LinearOperator<double> inverse = LinearOperator.Inverse(inner);
            return new(product, new() { Method = KrylovMethod.FlexibleGmres }) { CustomPreconditioner = inverse };
        }

        using IterativeSolver<double> solver = Make();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        double[] x = new double[Size];
        Assert.Equal(1, solver.Solve([.. Enumerable.Repeat(1.0, Size)], x).Iterations);
        Assert.Equal(Size / 2.0, x[0], 1e-9);
        Assert.StartsWith("Converged after 1", solver.Explanation, StringComparison.Ordinal);
    }

    [Fact]
    public async Task ACallbacksOwnExceptionReachesTheCallerAndLeavesX()
    {
        using CsrMatrix<double> a = SolverTests.Chain(Size);
        using DeviceBuffer<double> b = DeviceBuffer.From<double>([.. Enumerable.Repeat(1.0, Size)]), x = new(Size);
        int calls = 0;
        DeviceBuffer<double>? kept = null;
        using LinearOperator<double> failing = LinearOperator.Create<double>(Size, Size, (input, output) =>
        {
            kept = input;
            SparseLinearAlgebra.SpMV(a, input, output);
            _ = ++calls % 5 == 0 ? throw new FormatException("planted") : 0;
        });
        using var solver = new IterativeSolver<double>(failing);
        Assert.Equal("planted", Assert.Throws<FormatException>(() => solver.Solve(b, x)).Message);
        await Assert.ThrowsAsync<FormatException>(
            () => solver.SolveAsync(b, x, null, TestContext.Current.CancellationToken));
        Assert.Equal(new double[Size], x.ToArray());
        Assert.Throws<ObjectDisposedException>(() => kept!.ToArray());
        Assert.Throws<NotSupportedException>(() => failing.ApplyAdjoint(b, x));
        Assert.Throws<ArgumentException>(
            () => new IterativeSolver<double>(failing, new() { Preconditioner = Preconditioner.Jacobi }));
    }

    [Fact]
    public async Task SeveralColumnsAreSolvedAndApplied()
    {
        using CsrMatrix<double> a = SolverTests.Chain(Size);
        using LinearOperator<double> product = LinearOperator.From(a);
        using var solver = new IterativeSolver<double>(
            product, new() { Method = KrylovMethod.Minres, Preconditioner = Preconditioner.Ic0, TriangularSweeps = 2 });
        double[] loads = [.. Enumerable.Range(0, 3 * Size).Select(i => i % 7 - 2.0)];
        using DeviceBuffer<double> b = DeviceBuffer.From<double>(loads), x = new(3 * Size), check = new(3 * Size);
        DenseView<double> Columns(DeviceBuffer<double> values) => new(values, Size, 3, DenseLayout.RowMajor);
        Assert.Equal([true, true, true], solver.Solve(Columns(b), Columns(x)).Select(result => result.Converged));
        product.Apply(Columns(x), Columns(check));
        Assert.All(check.ToArray().Zip(loads), pair => Assert.Equal(pair.Second, pair.First, 1e-6));
        SolveResult[] again =
            await solver.SolveAsync(Columns(b), Columns(x), null, TestContext.Current.CancellationToken);
        Assert.Equal([0, 0, 0], again.Select(result => result.Iterations));
    }

    [Fact]
    public void DirichletConditionsTakeNewValuesAtEveryStep()
    {
        using CsrMatrix<double> a = SolverTests.Chain(3), mass = SolverTests.Chain(3);
        using var conditions = new DirichletConditions<double>(a, [0, 2]);
        conditions.Eliminate(mass, 0);
        Assert.Equal([0, 0, 0, 2, 0, 0, 0], mass.Values.ToArray());
        using var solver = new IterativeSolver<double>(a);
        foreach (double end in new[] { 4.0, 10.0 })
        {
            using DeviceBuffer<double> b = new(3), x = new(3);
            conditions.Apply([2, end], b);
            Assert.True(solver.Solve(b, x).Converged);
            Assert.Equal([2, 1 + (end / 2), end], x.ToArray());
        }

        Assert.Throws<InvalidOperationException>(() => conditions.Refresh());
    }
}
