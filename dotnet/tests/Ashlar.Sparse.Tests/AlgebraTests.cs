namespace NVMathNet.Tests;

public class AlgebraTests
{
    /// <summary>[[1, 2], [0, 3]].</summary>
    private static CsrMatrix<double> Upper() => SparseMatrix.FromCsr<double>(2, 2, [0, 2, 3], [0, 1, 1], [1, 2, 3]);

    /// <summary>All values, row by row.</summary>
    private static double[] Dense(ISparseMatrix<double> a)
    {
        using var values = new DeviceBuffer<double>(a.Rows * a.Cols);
        a.ToDense(new DenseView<double>(values, a.Rows, a.Cols, DenseLayout.RowMajor));
        return values.ToArray();
    }

    private static double[] Consume(ISparseMatrix<double> a)
    {
        using (a)
        {
            return Dense(a);
        }
    }

    [Fact]
    public void MatricesAreBuiltFromOthers()
    {
        using CsrMatrix<double> a = Upper(), one = SparseMatrix.Identity<double>(1);
        using var values = DeviceBuffer.From<double>([5, 6]);
        using CsrMatrix<double> diagonal = SparseMatrix.Diagonal(values), row = a.Submatrix([0], [0, 1]);
        Assert.Equal([-3, 4, 0, 0], Consume(SparseMatrix.Add(2, a, -1, diagonal)));
        Assert.Equal([1, 2, 2, 4, 0, 3, 0, 6], Consume(SparseMatrix.Kronecker(row, a)));
        Assert.Equal([1, 2, 0, 0, 3, 0, 1, 2, 1], Consume(SparseMatrix.Block<double>([[a, null], [row, one]])));

        Assert.Throws<ArgumentException>("b", () => SparseMatrix.Add(1, a, 1, one));
        Assert.Throws<ArgumentException>("blocks", () => SparseMatrix.Block<double>([[a, one]]));
        Assert.Throws<ArgumentException>("blocks", () => SparseMatrix.Block<double>([[a], [a, a]]));
        Assert.Throws<ArgumentException>("blocks", () => SparseMatrix.Block<double>([]));
        Assert.Throws<ArgumentOutOfRangeException>("n", () => SparseMatrix.Identity<double>(-1));
        Assert.Throws<NotSupportedException>(() => SparseMatrix.Identity<int>(1));
        one.Dispose();
        Assert.Throws<ObjectDisposedException>(() => SparseMatrix.Block<double>([[one]]));
    }

    [Fact]
    public void PartsAreChosen()
    {
        using CsrMatrix<double> a = Upper(), none = a.Submatrix([], [0]);
        Assert.Equal((0, 1), (none.Rows, none.Cols));
        Assert.Equal([3, 0, 3, 2, 1, 2], Consume(a.Submatrix([1, 0], [1, 0, 1])));
        Assert.Equal([1, 0, 0, 3], Consume(a.Triangle(SparseTriangle.Lower)));
        Assert.Equal([0, 2, 0, 0], Consume(a.Triangle(SparseTriangle.Upper, includeDiagonal: false)));
        Assert.Equal([0, 2, 0, 3], Consume(a.DropBelow(2)));
        Assert.ThrowsAny<ArgumentException>(() => a.Submatrix([0], [2]));
    }

    [Fact]
    public void ValuesAreScaledAndMeasured()
    {
        using CsrMatrix<double> a = Upper();
        using var factors = DeviceBuffer.From<double>([2, -1]);
        a.Scale(factors, null);
        Assert.Equal([2, 4, 0, -3], Dense(a));
        Assert.Equal([Math.Sqrt(29), 7, 6, 4], Enum.GetValues<MatrixNorm>().Select(norm => a.Norm(norm)));
        Assert.Equal([false, true], [a.IsHermitian(), a.IsHermitian(tolerance: 1)]);
        using DeviceBuffer<double> tooLong = new(3);
        Assert.Throws<ArgumentException>("cols", () => a.Scale(null, tooLong));
    }

    [Fact]
    public void SumsAndProductsKeepBlocks()
    {
        using BsrMatrix<double> a = Support.Small(), twice = SparseMatrix.Add(1, a, 1, a);
        using var tall = SparseMatrix.FromBsr<double>(2, 1, 2, 1, [0, 1, 1], [0], [1, 10]);
        using BsrMatrix<double> product = SparseLinearAlgebra.SpGemm(twice, tall);
        Assert.Equal((2, 1), (product.RowBlockDim, product.ColBlockDim));
        Assert.Equal([42, 86], product.Values.ToArray());

        using var sum = new MatrixSum<double>(a, twice);
        using var plan = new BsrSpGemmPlan<double>(Assert.IsType<BsrMatrix<double>>(sum.Matrix), tall);
        sum.Execute(5, -2);
        plan.Execute(alpha: -1);
        Assert.Equal([-21, -43], plan.Matrix.Values.ToArray());

        using CsrMatrix<double> identity = Support.Identity(4);
        using var mixed = new MatrixSum<double>(a, identity);
        Assert.Equal([2, 2, 3, 5, 6, 6, 7, 9], Assert.IsType<CsrMatrix<double>>(mixed.Matrix).Values.ToArray());
        Assert.Throws<ArgumentException>("b", () => SparseLinearAlgebra.SpGemm(tall, a));
    }

    [Fact]
    public void AGraphIsLabelledAndOrdered()
    {
        using var a = SparseMatrix.FromTriplets<Half>(4, 4, [0, 3], [3, 1], [Half.One, Half.One]);
        Assert.Equal([0, 0, 2, 0], Reordering.ConnectedComponents(a));
        int[] order = Reordering.ReverseCuthillMcKee(a);
        Assert.Equal(3, order.Where(vertex => vertex != 2).ElementAt(1));
        using var empty = SparseMatrix.Identity<float>(0);
        Assert.Empty(Reordering.ConnectedComponents(empty));
    }

    [Fact]
    public void BatchesAreAssembled()
    {
        using var plan = new AssemblyPlan<double>(1, 1, 2, 1, [0, -1, 0], [0, 0, 0]);
        using var last = DeviceBuffer.From<double>([10, 20]);
        plan.Assemble([7, 7, 7, 7, 7, 7]);
        plan.Clear();
        plan.Add(0, [1, 2, 9, 9]);
        plan.Add(2, last);
        Assert.ThrowsAny<ArgumentException>(() => plan.Add(3, last));
        Assert.Equal([11, 22], plan.Matrix.Values.ToArray());
    }

    [Fact]
    public void TallMatricesAreMultipliedAndOrthonormalised()
    {
        using DeviceBuffer<Complex> values = DeviceBuffer.From<Complex>([3, new(0, 4)]), small = new(1), other = new(2);
        DenseView<Complex> a = new(values, 2, 1, DenseLayout.RowMajor), gram = new(small, 1, 1, DenseLayout.RowMajor);
        DenseOps.Multiply(a, a, gram, 2, 0, adjointA: true);
        DenseOps.Multiply(a, gram, new DenseView<Complex>(other, 2, 1, DenseLayout.ColumnMajor), 1, 1);
        Assert.Equal([150, new(0, 200)], other.ToArray());
        Assert.Throws<ArgumentException>("c", () => DenseOps.Multiply(a, gram, a, 1, 0));
        DenseOps.Orthonormalize(a);
        Assert.Equal(0.8, values.ToArray()[1].Imaginary, 14);
    }
}
