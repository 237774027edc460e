using System.Globalization;

namespace NVMathNet.Tests;

public class MatrixMarketTests
{
    [Fact]
    public void FilesAreReadOrRefusedWithTheirLine()
    {
        string path = Path.Combine(Path.GetTempPath(), $"größe_of_{Guid.NewGuid()}.mtx");
        Assert.Contains(path, Assert.Throws<FileNotFoundException>(() => MatrixMarket.Read<double>(path)).Message);
        try
        {
            File.WriteAllText(path, "%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 1.5\n");
            using CsrMatrix<float> a = MatrixMarket.Read<float>(path);
            Assert.Equal([-1.5f, 1.5f], a.Values.ToArray());
            File.AppendAllText(path, "2 1 1\n");
            Assert.Contains(
                "line 4", Assert.Throws<InvalidDataException>(() => MatrixMarket.Read<double>(path)).Message);
        }
        finally
        {
            File.Delete(path);
        }
    }

    [Fact]
    public void ValuesRoundTripUnderAnyCulture()
    {
        CultureInfo before = CultureInfo.CurrentCulture, commas = (CultureInfo)CultureInfo.InvariantCulture.Clone();
        commas.NumberFormat.NumberDecimalSeparator = ",";
        CultureInfo.CurrentCulture = commas;
        try
        {
            using var a = SparseMatrix.FromTriplets<double>(2, 2, [0, 1], [1, 0], [1.5, 1.5]);
            using var stream = new MemoryStream();
            MatrixMarket.Write(stream, a, new() { Symmetry = MatrixMarketSymmetry.Symmetric });
            Assert.Equal(
                "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 1.5\n"u8.ToArray(), stream.ToArray());
            stream.Position = 0;
            using CsrMatrix<double> back = MatrixMarket.Read<double>(stream);
            Assert.Equal([1.5, 1.5], back.Values.ToArray());
        }
        finally
        {
            CultureInfo.CurrentCulture = before;
        }
    }

    [Fact]
    public void DenseMatricesAndVectorsRoundTrip()
    {
        using var values = DeviceBuffer.From<float>([1, 2, 3, 4, 5, 6]);
        using MemoryStream matrix = new(), vector = new();
        MatrixMarket.WriteDense(
            matrix,
            new DenseView<float>(values, 2, 3, DenseLayout.RowMajor),
            new() { Gzip = true, Field = MatrixMarketField.Integer });
        MatrixMarket.WriteVector(vector, values);
        matrix.Position = 0;
        vector.Position = 0;
        DenseView<Half> dense = MatrixMarket.ReadDense<Half>(matrix);
        using DeviceBuffer<Half> columns = dense.Buffer;
        Assert.Equal((2, 3, DenseLayout.ColumnMajor), (dense.Rows, dense.Cols, dense.Layout));
        Assert.Equal([1f, 4, 2, 5, 3, 6], columns.ToArray().Select(value => (float)value));
        using DeviceBuffer<float> back = MatrixMarket.ReadVector<float>(vector);
        Assert.Equal(values.ToArray(), back.ToArray());
        matrix.Position = 0;
        Assert.Contains(
            "2 x 3", Assert.Throws<InvalidDataException>(() => MatrixMarket.ReadVector<float>(matrix)).Message);
    }

    [Fact]
    public void EveryPublicMatrixGivesItsReferenceProduct()
    {
        string? folder = Environment.GetEnvironmentVariable("ASHLAR_TEST_DATA");
        Assert.SkipWhen(string.IsNullOrEmpty(folder), "ASHLAR_TEST_DATA is not set.");
        string[][] table = [.. File.ReadLines(Path.Combine(folder, "matrices.tsv")).Select(line => line.Split('\t'))];
        Assert.NotEmpty(table[1..]);
        foreach (string[] cells in table[1..])
        {
            Dictionary<string, string> row = table[0].Zip(cells).ToDictionary();
            Action<string, Dictionary<string, string>> check =
                row["field"] == "complex" ? Check<Complex> : Check<double>;
            check(folder, row);
        }
    }

    private static void Check<T>(string folder, Dictionary<string, string> row)
        where T : unmanaged, INumberBase<T>
    {
        double Number(string name) => double.Parse(row[name], CultureInfo.InvariantCulture);
        using CsrMatrix<T> csr = MatrixMarket.Read<T>(Path.Combine(folder, row["file"]));
        int side = int.TryParse(row["block"], out int tabled) ? tabled : 2;
        using BsrMatrix<T> bsr = csr.ToBsr(side, side);
        Assert.Equal(Number("entries"), csr.NNZ);
        foreach (ISparseMatrix<T> a in new ISparseMatrix<T>[] { csr, bsr })
        {
            T[] y = Support.Product(
                a, [.. Enumerable.Range(0, (int)a.Cols).Select(j => T.CreateChecked(1 + (j % 7 / 8.0)))]);
            double norm = Math.Sqrt(y.Sum(value => Math.Pow(double.CreateChecked(T.Abs(value)), 2)));
            Assert.Equal(Number("y_norm2"), norm, 1e-13 * Number("absy_norm2"));
        }
    }
}
