namespace NVMathNet.Tests;

public class MultigridTests
{
    private const int Size = 2000;

    private static readonly IterativeSolverOptions s_cg = new() { Method = KrylovMethod.ConjugateGradient };

    [Fact]
    public void TheBuiltInPreconditionerLogsWhyCoarseningStopped()
    {
        using CsrMatrix<double> a = SolverTests.Chain(Size);
        List<string> logged = [];
        NVMathLog.MinimumLevel = NVMathLogLevel.Debug;
        NVMathLog.Handler = (_, category, message) => logged.Add($"{category}: {message}");
        try
        {
            using var solver = new IterativeSolver<double>(a, s_cg with { Preconditioner = Preconditioner.Multigrid });
            AssertSolves(solver);
            using var multigrid = new Multigrid<double>(a);
            Assert.Equal(2, logged.Count(line => line == $"Multigrid: {multigrid.Description}"));
            Assert.Contains("Coarsening stopped because", multigrid.Description, StringComparison.Ordinal);
        }
        finally
        {
            NVMathLog.Handler = null;
            NVMathLog.MinimumLevel = NVMathLogLevel.Information;
        }
    }

    [Fact]
    public void ASolverKeepsItsHierarchyAlive()
    {
        using CsrMatrix<double> a = SolverTests.Chain(Size);
        using DeviceBuffer<double> ones = DeviceBuffer.From<double>([.. Enumerable.Repeat(1.0, Size)]);
        var multigrid = new Multigrid<double>(a, new() { NearNullSpace = new(ones, Size, 1, DenseLayout.ColumnMajor) });
        multigrid.Refresh();
        Assert.InRange(multigrid.Levels, 3, 5);
        Assert.InRange(multigrid.OperatorComplexity, 1.1, 1.7);
        Assert.InRange(multigrid.Bytes, 8 * Size, 200 * Size);
        using var solver = new IterativeSolver<double>(a, s_cg) { CustomPreconditioner = multigrid };
        multigrid.Dispose();
        Assert.Throws<ObjectDisposedException>(() => multigrid.Levels);
        AssertSolves(solver);
    }

    [Fact]
    public void RigidBodyModesTurnAboutTheOrigin()
    {
        DenseView<float> modes = Multigrid.RigidBodyModes<float>([10, 5, 14, 7], 2);
        using DeviceBuffer<float> values = modes.Buffer;
        Assert.Equal((4, 3, DenseLayout.RowMajor), (modes.Rows, modes.Cols, modes.Layout));
        Assert.Equal([1, 0, -5, 0, 1, 10, 1, 0, -7, 0, 1, 14], values.ToArray());
    }

    [Fact]
    public void BadInputNamesItsCause()
    {
        using var saddle = SparseMatrix.FromCsr<double>(2, 2, [0, 2, 3], [0, 1, 0], [1, 1, 1]);
        ArgumentException error = Assert.Throws<ArgumentException>(() => new Multigrid<double>(saddle));
        Assert.Contains("Minres", error.Message, StringComparison.Ordinal);
        using CsrMatrix<double> a = SolverTests.Chain(10);
        Assert.Throws<ArgumentOutOfRangeException>(() => new Multigrid<double>(a, new() { BlockSize = 0 }));
        Assert.Throws<ArgumentException>(() => new Multigrid<double>(a, new() { BlockSize = 3 }));
        Assert.Throws<ArgumentOutOfRangeException>(() => Multigrid.RigidBodyModes<double>([1, 2], 1));
    }

    private static void AssertSolves(IterativeSolver<double> solver)
    {
        double[] x = new double[Size];
        SolveResult result = solver.Solve([.. Enumerable.Repeat(1.0, Size)], x);
        Assert.True(result.Converged, solver.Explanation);
        Assert.InRange(result.Iterations, 1, 25);
        Assert.Equal(Size / 2.0, x[0], 1e-3);
    }
}
