	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	li	a4,8192
	addi	a5,a4,-1
	add	a5,a1,a5
	div	a1,a5,a1
	mul	a0,a1,a0
	add	a1,a1,a0
	ble	a1,a4,.L2
	li	a1,8192
.L2:
	li	a5,36864
	add	a5,a2,a5
	flw	ft3,-864(a5)
	flw	ft4,-860(a5)
	fmul.s	ft3,ft3,ft4
	bge	a0,a1,.L1
	fmul.s	ft4,ft3,ft3
	slli	a0,a0,2
	slli	a1,a1,2
	add	a5,a2,a0
	li	a3,20
	fmul.s	ft4,ft4,ft3
	add	a2,a2,a1
.L5:
	flw	ft3,0(a5)
	fmul.s	ft3,ft4,ft3
	fcvt.w.s a4,ft3,rtz
	sw	a4,0(a5)
	ble	a4,a3,.L4
	li	a4,20
.L4:
	sw	a4,0(a5)
	addi	a5,a5,4
	bne	a2,a5,.L5
.L1:
	ret
	.size	kernel, .-kernel
